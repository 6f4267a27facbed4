package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.smgate.v1.Envelope;
import io.smgate.v1.Role;
import io.smgate.v1.TenantLimits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Sending to a real gateway. */
class SendingTest extends WithGateway {
  @Override
  String config() {
    return "[limits]\nmax_batch_items = 8\n";
  }

  @Test
  void messagesReachEveryDeviceAndOnlyRecipientsAnswer() {
    Device alice = office().enrol("alice");
    Device laptop = office().enrol("alice", "laptop");
    List<Device> readers = List.of(office().enrol("李雷"), office().enrol("李雷", "desk"));
    var outgoing = Outgoing.toUser("李雷").text("你好").metadata(new byte[] {1}).wantReceipt();

    Sent sent = alice.send(outgoing.id(MessageId.of(7)).build());

    for (Device reader : readers) {
      Message message = Mail.of(reader).messages().get(0);
      assertEquals("你好", message.text());
      assertEquals(alice.address(), message.from());
      assertEquals(Optional.of("李雷"), message.user());
      assertEquals(MessageId.of("7"), message.id());
      assertArrayEquals(new byte[] {1}, message.metadata());
      assertEquals(Duration.ofDays(30), Duration.between(message.sentAt(), message.expiresAt()));
      assertEquals(List.of(), office().peek(reader));
    }
    assertEquals(Role.ROLE_SENDER_COPY, Mail.of(laptop).messages().get(0).role());
    List<Receipt> receipts = Mail.of(alice).receipts();
    assertEquals(
        readers.stream().map(Device::address).toList(),
        receipts.stream().map(Receipt::from).toList());
    assertEquals(sent.id(), receipts.get(0).messageId());
  }

  @Test
  void messagesToOneselfReachTheSendingDevice() {
    Device alice = office().enrol("alice");
    alice.send(text("alice", ""));
    assertEquals(List.of(""), Mail.of(alice).texts());
  }

  @Test
  void directMessagesReachOneDevice() {
    Device alice = office().enrol("alice");
    Device main = office().enrol("bob");
    Device desk = office().enrol("bob", "desk");

    alice.send(Outgoing.toUser("bob").directTo("desk").text("only here").wantReceipt().build());

    assertEquals(List.of("only here"), Mail.of(desk).texts());
    assertEquals(List.of(), office().peek(main));
    assertEquals(desk.address(), Mail.of(alice).receipts().get(0).from());
  }

  @Test
  void groupsAreRefreshedUnaskedAndTheMessageKeepsItsId() {
    Device alice = office().enrol("alice");
    Device bob = office().enrol("bob");
    Device carol = office().enrol("carol");
    office().group("team", "alice", "bob");
    alice.send(Outgoing.toGroup("team").text("first").build());
    office().group("team", "alice", "carol");

    Sent second = alice.send(Outgoing.toGroup("team").text("second").build());

    assertEquals(List.of("first"), Mail.of(bob).texts());
    Message message = Mail.of(carol).messages().get(0);
    assertEquals(second.id(), message.id());
    assertEquals(Optional.of("team"), message.group());
    assertRefused("UNKNOWN_GROUP", () -> bob.send(Outgoing.toGroup("team").build()));
  }

  @Test
  void transientMessagesReachOnlyThoseWhoAreReceiving() throws Exception {
    Device alice = office().enrol("alice");
    Device bob = office().enrol("bob");
    alice.send(Outgoing.toUser("bob").text("missed").asTransient().build());
    alice.send(text("bob", "durable"));
    Mail mail = new Mail();
    Future<?> receiving = mail.listen(bob);
    Mail.await(() -> mail.messages().size() == 1, receiving);

    Envelope typing = alice.seal(Outgoing.toUser("bob").text("typing").asTransient().build());
    office().submit(typing);
    office().submit(typing);
    alice.send(Outgoing.toUser("bob").text("done").asTransient().build());

    Mail.await(() -> mail.texts().contains("done"), receiving);
    assertEquals(List.of("durable", "typing", "done"), mail.texts());
    Message last = mail.messages().get(2);
    assertTrue(last.isTransient());
    assertEquals(Duration.ofMinutes(1), Duration.between(last.sentAt(), last.expiresAt()));
  }

  @Test
  void batchesKeepTheirOrderAndEachMessageHasItsOwnOutcome() {
    Device alice = office().enrol("alice");
    Device bob = office().enrol("bob");
    office().invite("invited", "main");
    List<String> texts = IntStream.range(0, 20).mapToObj(Integer::toString).toList();
    List<Outgoing> batch = new ArrayList<>(texts.stream().map(t -> text("bob", t)).toList());
    Map<Outgoing, String> bad = new LinkedHashMap<>();
    bad.put(text("nobody", ""), "UNKNOWN_USER");
    bad.put(text("invited", ""), "NO_DEVICES");
    bad.put(text("bo\ud800", ""), "BAD_NAME");
    bad.put(Outgoing.toUser("bob").directTo("fax").build(), "UNKNOWN_DEVICE");
    bad.put(Outgoing.toUser("bob").asTransient().wantReceipt().build(), "MALFORMED_ENVELOPE");
    bad.put(Outgoing.toUser("bob").metadata(new byte[1025]).build(), "TOO_LARGE");
    bad.put(Outgoing.toUser("bob").body(new byte[8 << 20]).build(), "TOO_LARGE");
    batch.addAll(5, bad.keySet());

    List<Outcome> outcomes = alice.sendAll(batch);

    for (int i = 0; i < batch.size(); i++) {
      assertEquals(
          Optional.ofNullable(bad.get(batch.get(i))),
          outcomes.get(i).error().map(SmgateException::reason));
    }
    assertEquals(texts, Mail.of(bob).texts());
  }

  @Test
  void anIdServesOneMessage() {
    Device alice = office().enrol("alice");
    Outgoing.Builder message = Outgoing.toUser("alice").id(MessageId.of("order/7"));
    alice.send(message.text("one").build());
    assertRefused("ID_REUSED", () -> alice.send(message.text("two").build()));
  }

  @Test
  void fullMailboxesAreNamed() {
    office().limit(TenantLimits.newBuilder().setMaxMailboxDepth(1));
    Device alice = office().enrol("alice");
    Device full = office().enrol("bob");
    office().enrol("bob", "desk");
    alice.send(Outgoing.toUser("bob").directTo("main").build());
    assertEquals(List.of(full.address()), alice.send(text("bob", "")).skipped());
  }

  @Test
  void sendersWaitOutTheRateLimit() {
    Device alice = office().enrol("alice");
    office().limit(TenantLimits.newBuilder().setMessagesPerSecond(10));
    List<Outcome> outcomes = alice.sendAll(Collections.nCopies(30, text("alice", "")));
    outcomes.forEach(Outcome::orThrow);
    assertEquals(30, Mail.of(alice).messages().size());
  }
}
