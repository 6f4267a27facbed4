package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.smgate.v1.Invitation;
import io.smgate.v1.ResumeUsersRequest;
import io.smgate.v1.Role;
import io.smgate.v1.RotateKeysRequest;
import io.smgate.v1.SuspendUsersRequest;
import io.smgate.v1.User;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Pins, archives and rotation, against a real directory. */
class PinningTest extends WithGateway {
  private Device alice;
  private Device bob;

  @BeforeEach
  void introduce() {
    alice = office().enrol("alice");
    bob = office().enrol("bob");
    alice.send(text("bob", "hello"));
    Mail.of(bob);
  }

  @Test
  void newDevicesStopSendingUntilTheyAreAccepted() {
    Device tablet = office().enrol("bob", "tablet");
    Device restarted = office().reload(alice, Fixtures.defaults());

    SmgateException change = assertRefused("PEER_CHANGED", () -> restarted.send(text("bob", "1")));

    User now = change.changedPeers().get(0);
    assertEquals(
        List.of("tablet is new (" + traits(tablet) + ")"),
        restarted.describeChanges(now));
    assertEquals(List.of(), office().peek(bob));
    restarted.pin(now);
    restarted.send(text("bob", "2"));
    assertEquals(List.of("2"), Mail.of(tablet).texts());
  }

  @Test
  void revocationsAndTheSendersOwnNewDevicesAreChangesToo() {
    office().revoke(bob);
    office().enrol("bob", "new");
    office().enrol("alice", "laptop");
    SmgateException change = assertRefused("PEER_CHANGED", () -> alice.send(text("bob", "")));
    assertEquals(List.of("bob", "alice"), change.changedPeers().stream().map(User::getId).toList());
    assertTrue(change.getMessage().contains("main is revoked"), change::getMessage);
  }

  @Test
  void mailFromANewDeviceWaitsUntilItIsAccepted() {
    office().enrol("alice", "laptop").send(text("bob", "from the laptop"));
    Mail mail = Mail.of(bob);
    assertEquals(List.of("PEER_CHANGED kept"), mail.refusals());

    mail.refused().get(0).error().changedPeers().forEach(bob::pin);

    assertEquals(List.of("from the laptop"), Mail.of(bob).texts());
  }

  @Test
  void trustingTheDirectoryAcceptsEveryChange() {
    Device tablet = office().enrol("bob", "tablet");
    Device vault = office().enrol("records");
    office().archive(vault, true);
    office().reload(alice, Options.builder().trustDirectory().build()).send(text("bob", "all"));
    assertEquals(List.of("all"), Mail.of(tablet).texts());
    assertEquals(1, office().peek(vault).size());
  }

  @Test
  void usersFirstDevicesAreNoChange() {
    Invitation invitation = office().invite("carol", "main");
    assertRefused("NO_DEVICES", () -> alice.send(text("carol", "early")));
    Device carol = office().enrol(invitation, Fixtures.defaults());
    alice.send(text("carol", "welcome"));
    assertEquals(List.of("welcome"), Mail.of(carol).texts());
  }

  @Test
  void rotationsAreFollowedUnaskedAndWaitingMailStillOpens() {
    alice.send(text("bob", "to the old key"));
    bob.rotateKeys();
    bob.rotateKeys();
    alice.rotateKeys();
    office().directory().suspendUsers(SuspendUsersRequest.newBuilder().addIds("bob").build());

    alice.send(text("bob", "to the new key"));

    office().directory().resumeUsers(ResumeUsersRequest.newBuilder().addIds("bob").build());
    assertEquals(
        List.of("to the old key", "to the new key"),
        Mail.of(office().reload(bob, Fixtures.defaults())).texts());
    assertEquals(3, alice.pinned("bob").get().getDevices(0).getSigningKeysCount());
    assertEquals(2, bob.pinned("alice").get().getDevices(0).getSigningKeysCount());
  }

  @Test
  void rotationsCutShortBeforeTheCallAreFinishedWithTheSameKeys() {
    RotateKeysRequest stored = alice.prepareRotation();
    Device restarted = office().reload(alice, Fixtures.defaults());
    restarted.send(text("bob", "meanwhile"));

    restarted.rotateKeys();

    var keys = bob.lookUp("alice").getDevices(0).getSigningKeysList();
    assertEquals(2, keys.size());
    assertEquals(stored.getSigningKey(), keys.get(1).getKey());
  }

  @Test
  void rotationsWhoseAnswerWasLostAreFoundAtLoginOrWhenSending() {
    office().directory().rotateKeys(alice.prepareRotation());
    office().reload(alice, Fixtures.defaults()).send(text("bob", "after a login"));
    office().directory().rotateKeys(alice.prepareRotation());
    alice.send(text("bob", "under an old token"));
    assertEquals(List.of("after a login", "under an old token"), Mail.of(bob).texts());
  }

  @Test
  void archivesComeAndGoOnlyWhenAccepted() {
    Device vault = office().enrol("records");
    office().archive(vault, true);
    bob.send(text("alice", "pinned at the first sending"));
    assertRefused("PEER_CHANGED", () -> alice.send(text("bob", "unseen")));
    assertRefused("PEER_CHANGED", () -> alice.send(text("bob", "unseen")))
        .changedPeers()
        .forEach(alice::pin);
    alice.send(text("bob", "archived"));
    assertEquals(2, office().peek(vault).size());

    office().archive(vault, false);
    assertRefused("PEER_CHANGED", () -> alice.send(text("bob", "unseen")))
        .changedPeers()
        .forEach(alice::pin);
    alice.send(text("bob", "private"));
    assertEquals(List.of("archived", "private"), Mail.of(bob).texts());
  }

  @Test
  void pinningAnArchivesUserAtFirstUseDoesNotMakeItAReader() {
    Device vault = office().enrol("records");
    office().archive(vault, true);
    vault.send(text("alice", "pin me"));
    assertEquals(List.of("pin me"), Mail.of(alice).texts());
    SmgateException change = assertRefused("PEER_CHANGED", () -> alice.send(text("bob", "")));
    assertEquals(1, alice.describeChanges(change.changedPeers().get(0)).size());
  }

  @Test
  void joiningTheArchivesIsShownBesideOtherChanges() {
    Device vault = office().enrol("records");
    office().archive(vault, true);
    vault.send(text("alice", "pin me"));
    Mail.of(alice);
    Device tablet = office().enrol("records", "tablet");
    SmgateException change = assertRefused("PEER_CHANGED", () -> alice.send(text("bob", "")));
    assertEquals(
        List.of(
            "tablet is new (" + traits(tablet) + ")",
            "main would get a copy of every message (" + traits(vault) + ", an archive)"),
        alice.describeChanges(change.changedPeers().get(0)));
  }

  @Test
  void acceptingThatEveryDeviceIsGoneIsNoNewFirstUse() {
    alice.pin(User.newBuilder().setId("bob").build());
    assertRefused("PEER_CHANGED", () -> alice.send(text("bob", "")));
    bob.send(text("alice", "waits"));
    assertEquals(List.of("PEER_CHANGED kept"), Mail.of(alice).refusals());
  }

  @Test
  void malformedListingsAreNeitherDescribedNorPinned() {
    User pinned = alice.pinned("bob").get();
    User twice = pinned.toBuilder().addDevices(pinned.getDevices(0)).build();
    assertRefused("BAD_REQUEST", () -> alice.describeChanges(twice));
    assertRefused("BAD_REQUEST", () -> alice.pin(twice));
    assertEquals(pinned, alice.pinned("bob").get());
  }

  @Test
  void archivesReadOnlyIfTheirApplicationSaysSoAndLoseNothingMeanwhile() {
    Device vault = office().enrol("records");
    office().archive(vault, true);
    office().group("team", "alice", "bob");
    bob.send(Outgoing.toUser("alice").text("user").wantReceipt().build());
    bob.send(Outgoing.toGroup("team").text("group").wantReceipt().build());
    assertEquals(Collections.nCopies(2, "WRONG_ADDRESSEE kept"), Mail.of(vault).refusals());
    vault.send(text("alice", "own"));

    Mail mail = Mail.of(office().reload(vault, Options.builder().actAsArchive().build()));

    assertEquals(List.of("user", "group", "own"), mail.texts());
    assertTrue(mail.messages().stream().allMatch(m -> m.role() == Role.ROLE_ARCHIVE));
    assertEquals(List.of(), Mail.of(bob).receipts());
    Outgoing direct = Outgoing.toUser("alice").directTo("main").build();
    assertRefused("ARCHIVE_REQUIRED", () -> bob.send(direct));
  }

  private static String traits(Device device) {
    return "fingerprint " + device.fingerprint() + ", keys held by the device";
  }
}
