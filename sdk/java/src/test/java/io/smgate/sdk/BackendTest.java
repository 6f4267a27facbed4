package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.address;
import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.protobuf.ByteString;
import com.google.protobuf.util.JsonFormat;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.smgate.v1.Ack;
import io.smgate.v1.Address;
import io.smgate.v1.CreateTokenResponse;
import io.smgate.v1.Credential;
import io.smgate.v1.DigestRequest;
import io.smgate.v1.Group;
import io.smgate.v1.ListUsersRequest;
import io.smgate.v1.Position;
import io.smgate.v1.RevokeTokenRequest;
import io.smgate.v1.RotateKeysRequest;
import io.smgate.v1.Subscription;
import io.smgate.v1.User;
import io.smgate.v1.WaitingMail;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** A tenant's server, and the apps whose mail it carries. */
class BackendTest extends WithGateway {
  private static final Subscription ALL = Subscription.getDefaultInstance();

  @Test
  void heldDevicesAndAppsExchangeMessagesAndReceipts() {
    Backend backend = office().backend();
    Address bot = office().held("bot");
    Device alice = office().enrol("alice");
    Sent sent = backend.send(bot, Outgoing.toUser("alice").text("shipped").wantReceipt().build());
    assertEquals(List.of("shipped"), Mail.of(alice).texts());
    alice.send(Outgoing.toUser("bot").text("thanks").wantReceipt().build());

    Mail mail = new Mail();
    backend.receive(ALL.toBuilder().addMailboxes(bot).build(), mail.handlers(), Until.caughtUp());

    assertEquals(sent.id(), mail.receipts().get(0).messageId());
    assertEquals(List.of("thanks"), mail.texts());
    assertEquals(bot, mail.messages().get(0).mailbox());
    assertEquals(bot, Mail.of(alice).receipts().get(0).from());
  }

  @Test
  void appsWithNoConnectionTalkThroughTheirBackend(@TempDir Path root) {
    try (Device alice = offline(root, "alice");
        Device bob = offline(root, "bob")) {
      User aliceKeys = office().put(alice.registration());
      User bobKeys = office().put(bob.registration());
      Outgoing message = Outgoing.toGroup("team").text("carried").wantReceipt().build();
      assertRefused("OFFLINE", () -> alice.seal(message));
      office().group("team", "alice", "bob");
      alice.rememberGroup(Group.newBuilder().setId("team").addMembers("bob").build());
      assertRefused("OFFLINE", () -> alice.seal(message));
      List.of(aliceKeys, bobKeys).forEach(alice::pin);
      office().submit(alice.seal(message));

      assertEquals(List.of("OFFLINE kept"), carry(bob).refusals());
      bob.pin(aliceKeys);
      assertEquals(List.of("carried"), carry(bob).texts());
      assertEquals(bob.address(), carry(alice).receipts().get(0).from());
      assertRefused("OFFLINE", () -> alice.send(message));

      RotateKeysRequest rotation = alice.prepareRotation();
      User rotated = office().directory().rotateKeys(rotation).getUser();
      alice.confirmRotation(rotation.getVersion());
      office().submit(alice.seal(text("bob", "rotated")));
      assertEquals(List.of("PEER_CHANGED kept"), carry(bob).refusals());
      assertEquals(List.of(), bob.describeChanges(rotated));
      bob.pin(rotated);
      assertEquals(List.of("rotated"), carry(bob).texts());
      assertEquals(List.of(), office().peek(bob));
    }
  }

  @Test
  void workersOfANamedFeedGetEachMessageOnceAndInOrder() throws Exception {
    Backend backend = office().backend();
    List<Address> bots = IntStream.range(0, 4).mapToObj(n -> office().held("bot" + n)).toList();
    Subscription feed = ALL.toBuilder().setFeed("workers").build();
    Mail mail = new Mail();
    Until until = Until.condition(() -> mail.messages().size() >= 12);
    Runnable work = () -> backend.receive(feed, mail.handlers(), until);
    var workers = List.of(Mail.runInBackground(work), Mail.runInBackground(work));

    List<String> texts = List.of("1", "2", "3");
    texts.forEach(t -> bots.forEach(bot -> backend.send(bots.get(0), text(bot.getUser(), t))));

    workers.forEach(CompletableFuture::join);
    for (Address bot : bots) {
      Stream<Message> own = mail.messages().stream().filter(m -> m.mailbox().equals(bot));
      assertEquals(texts, own.map(Message::text).toList());
    }
  }

  @Test
  void refusedAcknowledgementsAreReported() {
    Device alice = office().enrol("alice");
    alice.send(Outgoing.toUser("alice").wantReceipt().build());
    Position position = office().peek(alice).get(0).getPosition();
    Ack wrong = Ack.newBuilder().setPosition(position).setReceipt(Fixtures.zeros(32)).build();
    assertRefused("BAD_RECEIPT", () -> office().backend().acknowledge(List.of(wrong)));
  }

  @Test
  void watchingTellsOfMailWithoutTakingIt() {
    Device alice = office().enrol("alice");
    alice.sendAll(Collections.nCopies(2, text("alice", "")));
    List<WaitingMail> news = new ArrayList<>();

    office().backend().watchMail(List.of(), news::add, Until.caughtUp());

    var expected = WaitingMail.newBuilder().setMailbox(alice.address()).setMessages(2);
    assertEquals(List.of(expected.build()), news);
    assertEquals(2, office().peek(alice).size());
  }

  @Test
  void theCryptoServiceIsAStubAway() {
    ByteString message = ByteString.copyFromUtf8("abc");
    DigestRequest request = DigestRequest.newBuilder().addMessages(message).build();
    assertEquals(
        Sm.sm3(message), office().backend().crypto().digest(request).getResults(0).getDigest());
  }

  @Test
  void stubsFailWithReasonsToo() {
    CreateTokenResponse token = office().token(0);
    var revoke = RevokeTokenRequest.newBuilder().setTenant(office().name());
    gateway().admin().revokeToken(revoke.setId(token.getInfo().getId()).build());
    try (Backend backend = Backend.of(token.getCredential(), Fixtures.defaults())) {
      Executable call = () -> backend.directory().listUsers(ListUsersRequest.getDefaultInstance());
      var failure = SmgateException.from(assertThrows(StatusRuntimeException.class, call));
      assertEquals("REVOKED", failure.reason());
      assertEquals(Status.Code.UNAUTHENTICATED, failure.code());
    }
  }

  @Test
  void damagedCredentialsAreRefused(@TempDir Path root) throws IOException {
    Path file = root.resolve("backend.json");
    assertRefused("FILE_ERROR", () -> Backend.of(file));
    Credential newline = office().credential().toBuilder().setToken("a\nb").build();
    for (String json : List.of("", "[]", "{", "{}", JsonFormat.printer().print(newline))) {
      Files.writeString(file, json);
      assertRefused("BAD_CREDENTIAL", () -> Backend.of(file));
    }
  }

  private Device offline(Path root, String user) {
    return Device.create(
        root.resolve(user), office().name(), address(user, "main"), Fixtures.defaults());
  }

  private Mail carry(Device app) {
    Mail mail = new Mail();
    office().backend().acknowledge(app.open(office().peek(app), mail.handlers()));
    return mail;
  }
}
