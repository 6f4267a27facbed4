package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.smgate.v1.Invitation;
import io.smgate.v1.WatchDirectoryResponse;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The gateway is killed with SIGKILL, and started again. */
class OutageTest extends WithGateway {
  @Test
  void nothingIsLostRepeatedOrReorderedWhenTheGatewayDiesMidStream() throws Exception {
    Device alice = office().enrol("alice");
    Device bob = office().reload(office().enrol("bob"), Fixtures.impatient());
    List<String> texts = IntStream.range(0, 60).mapToObj(Integer::toString).toList();
    Mail mail = new Mail();
    Future<?> receiving = mail.listen(bob);
    Future<?> sending = Mail.runInBackground(() -> texts.forEach(t -> alice.send(text("bob", t))));

    for (int count : List.of(10, 30)) {
      Mail.await(() -> mail.messages().size() >= count, receiving);
      gateway().kill();
      gateway().start();
    }

    sending.get();
    Mail.await(() -> mail.messages().size() >= texts.size(), receiving);
    Mail.await(() -> office().peek(bob).isEmpty(), receiving);
    assertEquals(texts, mail.texts());
  }

  @Test
  void callsFailOncePatienceRunsOutAndWorkAgainAfterwards() throws IOException {
    Invitation invitation = office().invite("bob", "main");
    Device alice = office().reload(office().enrol("alice"), Fixtures.impatient());
    gateway().kill();
    try {
      assertRefused("UNREACHABLE", () -> alice.send(text("alice", "lost")));
      assertRefused("UNREACHABLE", () -> alice.receive(new Mail().handlers(), Until.closed()));
      assertRefused("UNREACHABLE", () -> office().enrol(invitation, Fixtures.impatient()));
    } finally {
      gateway().start();
    }

    try (Device bob = Device.load(office().folder(invitation.getDevice()))) {
      alice.send(text("bob", "found"));
      assertEquals(List.of("found"), Mail.of(bob).texts());
    }
  }

  @Test
  void theNextAddressIsTriedWhenOneIsDown(@TempDir Path folder) throws IOException {
    Invitation.Builder invitation = office().invite("alice", "main").toBuilder();
    String live = invitation.getContact().getAddresses(0);
    String dead;
    try (Gateway other = new Gateway(folder, "");
        Office there = new Office(other, folder)) {
      dead = there.credential().getContact().getAddresses(0);
    }
    invitation.getContactBuilder().setAddresses(0, dead).addAddresses(live);
    Device alice = office().enrol(invitation.build(), Fixtures.defaults());
    assertEquals("alice", alice.lookUp("alice").getId());
  }

  @Test
  void streamsFailOverToTheNextGateway() throws Exception {
    String first = office().credential().getContact().getAddresses(0);
    String next = first.replace("127.0.0.1", "127.0.0.2");
    Device alice = enrolKnowing("alice", next);
    Mail mail = new Mail();
    Future<?> receiving = mail.listen(enrolKnowing("bob", next));
    alice.send(text("bob", "before"));
    Mail.await(() -> mail.messages().size() == 1, receiving);

    gateway().moveTo(next);
    try {
      alice.send(text("bob", "after"));
      Mail.await(() -> mail.messages().size() == 2, receiving);
    } finally {
      gateway().moveTo(first);
    }
    assertEquals(List.of("before", "after"), mail.texts());
  }

  private Device enrolKnowing(String user, String address) {
    Invitation.Builder invitation = office().invite(user, "main").toBuilder();
    invitation.getContactBuilder().addAddresses(address);
    return office().enrol(invitation.build(), Fixtures.defaults());
  }

  @Test
  void theChangeFeedGoesOnFromItsLastPage() throws Exception {
    office().held("before");
    List<String> seen = new CopyOnWriteArrayList<>();
    Consumer<WatchDirectoryResponse> note =
        page -> page.getChangesList().forEach(change -> seen.add(change.getUser().getId()));
    Until until = Until.condition(() -> seen.contains("after"));
    Future<?> watching =
        Mail.runInBackground(() -> office().backend().watchDirectory("", note, until));
    Mail.await(() -> seen.contains("before"), watching);

    gateway().kill();
    gateway().start();
    office().backend().watchMail(List.of(), mail -> { }, Until.caughtUp());
    office().held("after");

    watching.get();
    assertEquals(List.of("before", "after"), seen);
  }
}
