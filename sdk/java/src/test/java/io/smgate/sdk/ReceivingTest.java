package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.address;
import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import io.smgate.v1.Ack;
import io.smgate.v1.DeleteUsersRequest;
import io.smgate.v1.Delivery;
import io.smgate.v1.Envelope;
import io.smgate.v1.NoticeKind;
import io.smgate.v1.OpenedMessage;
import io.smgate.v1.Position;
import io.smgate.v1.User;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is acknowledged, and what stays. */
class ReceivingTest extends WithGateway {
  private Device alice;
  private Device bob;

  @Override
  String config() {
    return "[limits]\nmax_window = 4\n";
  }

  @BeforeEach
  void enrolBoth() {
    alice = office().enrol("alice");
    bob = office().enrol("bob");
  }

  @Test
  void mailWhoseHandlerThrowsStaysAndTheCallerGetsThatException() {
    alice.sendAll(List.of(text("bob", "1"), text("bob", "2"), text("bob", "3")));
    // Of a kind that the SDK would retry, were it the stream's.
    SmgateException thrown = Failure.UNREACHABLE.because("From the handler.");
    Consumer<Message> failing =
        message -> {
          if (message.text().equals("2")) {
            throw thrown;
          }
        };
    Handlers handlers = Handlers.builder().onMessage(failing).build();

    assertSame(thrown, assertRefused("UNREACHABLE", () -> bob.receive(handlers, Until.closed())));

    assertEquals(2, office().peek(bob).size());
    assertEquals(List.of("2", "3"), Mail.of(bob).texts());
  }

  @Test
  void mailWithNoHandlerStaysAndBlocksNothingEvenBeyondTheWindow() {
    alice.sendAll(Collections.nCopies(9, text("bob", "waits")));
    bob.send(Outgoing.toUser("alice").wantReceipt().build());
    Mail.of(alice);
    List<Receipt> receipts = new ArrayList<>();

    bob.receive(Handlers.builder().onReceipt(receipts::add).build(), Until.caughtUp());

    assertEquals(1, receipts.size());
    assertEquals(9, Mail.of(bob).messages().size());
  }

  @Test
  void repeatsAreDroppedAfterARestartAndStillAnswered() {
    alice.send(Outgoing.toUser("bob").text("once").wantReceipt().build());
    Mail first = new Mail();
    bob.open(office().peek(bob), first.handlers());

    Mail second = Mail.of(office().reload(bob, Fixtures.defaults()));

    assertEquals(List.of("once"), first.texts());
    assertEquals(List.of(), second.texts());
    assertEquals(List.of(), office().peek(bob));
    assertEquals(1, Mail.of(alice).receipts().size());
  }

  @Test
  void repeatsAreKnownByTheirContentHoweverTheyWereSealed() {
    Outgoing.Builder message = Outgoing.toUser("bob").id(MessageId.of(1));
    List<Delivery> deliveries =
        Stream.of("same", "same", "other")
            .map(text -> carried(alice.seal(message.text(text).build())))
            .toList();
    Mail mail = new Mail();
    assertEquals(3, bob.open(deliveries, mail.handlers()).size());
    assertEquals(List.of("same", "other"), mail.texts());
  }

  @Test
  void mailThatCannotBeOpenedIsDroppedAndItsSenderIsTold() {
    User.Builder wrong = alice.lookUp("bob").toBuilder();
    wrong.getDevicesBuilder(0).getEncryptionKeysBuilder(0).setKey(Keys.generate().encryptionKey());
    alice.pin(wrong.build());
    Sent sent = alice.send(Outgoing.toUser("bob").wantReceipt().build());

    assertEquals(List.of("CANNOT_OPEN"), Mail.of(bob).refusals());

    assertEquals(List.of(), office().peek(bob));
    Mail answers = Mail.of(alice);
    assertEquals(List.of(), answers.receipts());
    Notice notice = answers.notices().get(0);
    assertEquals(NoticeKind.NOTICE_KIND_CANNOT_OPEN, notice.kind());
    assertEquals(sent.id(), notice.messageId());
    assertEquals(bob.address(), notice.recipient());
  }

  @Test
  void expiredAndNewerMailIsKeptButAnArchiveReadsExpiredMail() {
    Identity sender = Folder.existing(office().folder(alice.address())).identity();
    Identity reader = Folder.existing(office().folder(bob.address())).identity();
    Envelope old =
        new Sealer(sender, Sm.RANDOM)
            .seal(text("bob", "old"), MessageId.of(1), 1, List.of(Fixtures.reader(reader)));
    Envelope newer = old.toBuilder().setHeader(ByteString.fromHex("0802")).build();
    Mail mail = new Mail();

    assertEquals(List.of(), bob.open(List.of(carried(old), carried(newer)), mail.handlers()));
    assertEquals(List.of("EXPIRED kept", "UNSUPPORTED_VERSION kept"), mail.refusals());

    Device archive = office().reload(bob, Options.builder().actAsArchive().build());
    archive.open(List.of(carried(old)), mail.handlers());
    archive.open(List.of(carried(old)), mail.handlers());
    assertEquals(List.of("old"), mail.texts());
  }

  @Test
  void falseReceiptsAndUnsignedPlaintextAreRefused() {
    alice.send(Outgoing.toUser("bob").wantReceipt().build());
    Mail.of(bob);
    Delivery.Builder receipt = office().peek(alice).get(0).toBuilder();
    receipt.getReceiptBuilder().setRecipient(address("bob", "desk"));
    Delivery plaintext = receipt.clone().setOpened(OpenedMessage.getDefaultInstance()).build();
    Mail mail = new Mail();

    List<Ack> acks = alice.open(List.of(receipt.build(), plaintext), mail.handlers());

    assertEquals(List.of("BAD_RECEIPT", "BAD_ANSWER"), mail.refusals());
    assertEquals(List.of(false, false), acks.stream().map(Ack::getCannotOpen).toList());
  }

  @Test
  void transientDeliveriesTakeNoAcknowledgement() {
    Envelope typing = alice.seal(Outgoing.toUser("bob").text("typing").asTransient().build());
    Mail mail = new Mail();
    Delivery delivery = Delivery.newBuilder().setEnvelope(typing).build();
    assertEquals(List.of(), bob.open(List.of(delivery), mail.handlers()));
    assertEquals(List.of("typing"), mail.texts());
  }

  @Test
  void mailFromDeletedUsersStillVerifies() {
    alice.send(text("bob", "first"));
    Mail.of(bob);
    alice.rotateKeys();
    alice.send(text("bob", "pinned before"));
    office().enrol("carol").send(text("bob", "never pinned"));
    var request = DeleteUsersRequest.newBuilder().addIds("alice").addIds("carol");
    office().directory().deleteUsers(request.build());

    assertEquals(List.of("pinned before", "never pinned"), Mail.of(bob).texts());
    assertRefused("UNKNOWN_USER", () -> bob.send(text("carol", "")));
  }

  @Test
  void onlyOneThreadOrProcessMayReceiveAtATime(@TempDir Path out) throws Exception {
    alice.send(text("bob", ""));
    Mail mail = new Mail();
    Future<?> receiving = mail.listen(bob);
    Mail.await(() -> mail.messages().size() == 1, receiving);
    Device twin = office().reload(bob, Fixtures.defaults());

    assertRefused("ALREADY_RECEIVING", () -> Mail.of(twin));
    String folder = office().folder(bob.address()).toString();
    String said = Fixtures.runJava(1, out, Peer.class.getName(), "recv", folder, ".");
    assertTrue(said.contains("[ALREADY_RECEIVING]"), said);

    bob.close();
    receiving.get();
    assertEquals(List.of(), Mail.of(twin).texts());
    assertRefused("CANCELLED", () -> bob.send(text("alice", "")));
  }

  @Test
  void receivingStopsAtAConditionADeadlineOrAnInterrupt() {
    alice.sendAll(List.of(text("bob", "1"), text("bob", "2")));
    Mail mail = new Mail();
    Until one = Until.condition(() -> mail.texts().size() == 1);
    bob.receive(mail.handlers(), Until.caughtUp().or(one));
    assertEquals(List.of("1"), mail.texts());
    assertEquals(1, office().peek(bob).size());

    Instant deadline = Instant.now().plusMillis(100);
    alice.receive(mail.handlers(), Until.deadline(deadline));
    assertFalse(Instant.now().isBefore(deadline));

    Handlers interrupting =
        Handlers.builder().onMessage(m -> Thread.currentThread().interrupt()).build();
    assertRefused("CANCELLED", () -> bob.receive(interrupting, Until.closed()));
    assertTrue(Thread.interrupted());
  }

  private static Delivery carried(Envelope envelope) {
    Position position = Position.newBuilder().setSequence(1).build();
    return Delivery.newBuilder().setPosition(position).setEnvelope(envelope).build();
  }
}
