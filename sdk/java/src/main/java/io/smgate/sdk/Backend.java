package io.smgate.sdk;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.MethodDescriptor;
import io.smgate.v1.Ack;
import io.smgate.v1.Address;
import io.smgate.v1.Credential;
import io.smgate.v1.CryptoServiceGrpc;
import io.smgate.v1.Delivery;
import io.smgate.v1.DirectoryServiceGrpc;
import io.smgate.v1.Draft;
import io.smgate.v1.Invitation;
import io.smgate.v1.RelayServiceGrpc;
import io.smgate.v1.Submission;
import io.smgate.v1.SubmitResult;
import io.smgate.v1.Subscription;
import io.smgate.v1.WaitingMail;
import io.smgate.v1.WatchDirectoryRequest;
import io.smgate.v1.WatchDirectoryResponse;
import io.smgate.v1.WatchMailRequest;
import io.smgate.v1.WatchMailResponse;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A tenant's own server, which calls the gateway with a token. It manages the directory, sends and
 * receives for devices in gateway custody, and carries the envelopes of apps that hold their keys.
 *
 * <p>It keeps no state and pins nothing, so after a failure a message may come twice, under the
 * same id. Thread-safe.
 */
public final class Backend implements AutoCloseable {
  private final Link link;
  private final Channel channel = new CurrentGateway();

  private Backend(Link link) {
    this.link = link;
  }

  /** Reads a credential that {@code smgate tenant token create} wrote. */
  public static Credential readCredential(Path file) {
    return Contacts.readCredential(file);
  }

  /** Writes an invitation from {@code CreateInvitation} as the text that a device enrols with. */
  public static String formatInvitation(Invitation invitation) {
    return Contacts.formatInvitation(invitation);
  }

  /** Uses the credential in a file, with the default options. */
  public static Backend of(Path credentialFile) {
    return of(readCredential(credentialFile), Options.builder().build());
  }

  /** Uses a credential. The first call connects. */
  public static Backend of(Credential credential, Options options) {
    Contacts.check(credential.getContact(), Failure.BAD_CREDENTIAL);
    Failure.BAD_CREDENTIAL.unless(
        Bearer.isToken(credential.getToken()), "The credential's token is missing or damaged.");
    Bearer bearer = new Bearer(credential.getToken(), connection -> true);
    return new Backend(
        new Link(credential.getContact(), channel -> bearer, false, options.patience()));
  }

  /**
   * Returns a channel that adds the token, for any generated stub. A stub's call is made once, and
   * {@link SmgateException#from(StatusRuntimeException)} reads the reason out of its failure.
   */
  public Channel channel() {
    return channel;
  }

  /** Returns a stub on {@link #channel()} for users, devices and groups. */
  public DirectoryServiceGrpc.DirectoryServiceBlockingStub directory() {
    return DirectoryServiceGrpc.newBlockingStub(channel);
  }

  /** Returns a stub on {@link #channel()} for the gateway's cryptography. */
  public CryptoServiceGrpc.CryptoServiceBlockingStub crypto() {
    return CryptoServiceGrpc.newBlockingStub(channel);
  }

  /** Returns the means to upload and download on behalf of a device. */
  public Attachments attachments(Address device) {
    return new Attachments(link, device);
  }

  /** Has the gateway seal and send a message from a device in its custody. */
  public Sent send(Address sender, Outgoing message) {
    MessageId id = message.id().orElseGet(MessageId::random);
    Draft draft = message.toDraft(sender, id, System.currentTimeMillis());
    Submission submission = Submission.newBuilder().setDraft(draft).build();
    return new Outcome(id, submit(Collections.singletonList(submission)).get(0)).orThrow();
  }

  /**
   * Submits envelopes and drafts of any users, in batches, and gives a result for each. While the
   * gateway is away or busy, it resends the same bytes.
   */
  public List<SubmitResult> submit(List<Submission> submissions) {
    return Submitter.submit(link, submissions);
  }

  /**
   * Receives for devices in gateway custody, taking the gateway's word for receipts. Subscribe to
   * their mailboxes alone: in any other, envelopes stay, but receipts and notices do not.
   */
  public void receive(Subscription subscription, Handlers handlers, Until until) {
    carry(
        subscription,
        delivery -> delivery.hasEnvelope() ? Optional.empty() : handlers.report(delivery),
        until);
  }

  /**
   * Gives each delivery, as it is, to a carrier, which returns its acknowledgement, or nothing to
   * leave it in its mailbox. It reconnects by itself. A named feed cannot step over mail that
   * stays, and pauses once a window's worth has.
   */
  public void carry(
      Subscription subscription, Function<Delivery, Optional<Ack>> carrier, Until until) {
    new Feed(link, subscription, delivery -> () -> carrier.apply(delivery), until).run();
  }

  /** Sends acknowledgements that came later than their deliveries, and waits for their sync. */
  public void acknowledge(List<Ack> acks) {
    Feed.acknowledge(link, acks);
  }

  /**
   * Reports which of the mailboxes, or of all that the token covers if none is named, have messages
   * waiting. After an outage it reports them all again.
   */
  public void watchMail(List<Address> mailboxes, Consumer<WaitingMail> handler, Until until) {
    WatchMailRequest request = WatchMailRequest.newBuilder().addAllMailboxes(mailboxes).build();
    new Watch<>(
            link,
            RelayServiceGrpc.getWatchMailMethod(),
            () -> request,
            WatchMailResponse::getCaughtUp)
        .run(response -> response.getWaitingList().forEach(handler), until);
  }

  /**
   * Gives each page of the directory's changes since a cursor, or all of it if that is empty. Store
   * a page's cursor along with its changes. After an outage it goes on from the last page.
   */
  public void watchDirectory(String cursor, Consumer<WatchDirectoryResponse> handler, Until until) {
    WatchDirectoryRequest.Builder request = WatchDirectoryRequest.newBuilder().setCursor(cursor);
    new Watch<>(
            link,
            DirectoryServiceGrpc.getWatchDirectoryMethod(),
            request::build,
            WatchDirectoryResponse::getCaughtUp)
        .run(handler.andThen(page -> request.setCursor(page.getCursor())), until);
  }

  /** Closes its connection. Calls that receive or watch then return, and others fail. */
  @Override
  public void close() {
    link.close();
  }

  /** Lets a stub that is kept follow the link from one gateway to the next. */
  private final class CurrentGateway extends Channel {
    @Override
    public <Q, R> ClientCall<Q, R> newCall(MethodDescriptor<Q, R> method, CallOptions options) {
      return link.channel().newCall(method, options);
    }

    @Override
    public String authority() {
      return link.channel().authority();
    }
  }
}
