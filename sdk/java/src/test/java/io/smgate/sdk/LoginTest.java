package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.smgate.v1.Contact;
import io.smgate.v1.Invitation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Enrolment, login and renewal. */
class LoginTest extends WithGateway {
  @Override
  String config() {
    return "[server]\nsession_lifetime = 1\n";
  }

  @Test
  void tokensAreRenewedForCallsAndInTheMiddleOfAStream() throws Exception {
    Device alice = office().enrol("alice");
    Device bob = office().enrol("bob");
    Mail mail = new Mail();
    Future<?> receiving = mail.listen(bob);
    alice.send(text("bob", "before"));
    Mail.await(() -> mail.messages().size() == 1, receiving);

    // A token that is made after theirs, and lasts as long, outlives them.
    try (Backend clock = Backend.of(office().token(1).getCredential(), Fixtures.defaults())) {
      assertRefused("TOKEN_EXPIRED", () -> clock.watchMail(List.of(), m -> { }, Until.closed()));
    }
    alice.send(text("bob", "after"));

    Mail.await(() -> mail.messages().size() == 2, receiving);
    bob.close();
    receiving.get();
    assertEquals(List.of("before", "after"), mail.texts());
  }

  @Test
  void enrolmentIsSafeToRepeatAndItsCodeServesOneDevice(@TempDir Path other) {
    Invitation invitation = office().invite("alice", "main");
    Device first = office().enrol(invitation, Fixtures.defaults());
    Device again = office().enrol(invitation, Fixtures.defaults());

    assertEquals(first.registration(), again.registration());
    assertEquals(1, again.lookUp("alice").getDevicesCount());
    assertRefused("LOGIN_FAILED", () -> Device.enrol(other, Backend.formatInvitation(invitation)));
  }

  @Test
  void newInvitationsFinishAnEnrolmentThatWasRefused() {
    Invitation voided = office().invite("alice", "main");
    Invitation fresh = office().invite("alice", "main");
    assertRefused("LOGIN_FAILED", () -> office().enrol(voided, Fixtures.defaults()));
    assertEquals(1, office().enrol(fresh, Fixtures.defaults()).lookUp("alice").getDevicesCount());
  }

  @Test
  void damagedInvitationsAreRefusedBeforeAnythingIsWritten(@TempDir Path root) {
    Invitation good = office().invite("alice", "main");
    List<String> texts = new ArrayList<>(List.of("", "hello", "smgate-invite:", "smgate-invite:!"));
    texts.add(Backend.formatInvitation(good).substring(0, 200));
    Contact contact = good.getContact();
    for (Contact.Builder bad :
        List.of(
            contact.toBuilder().clearAddresses(),
            contact.toBuilder().setAddresses(0, "127.0.0.1"),
            contact.toBuilder().setTlsRoot("(PEM)"),
            contact.toBuilder().setGatewayKey(Fixtures.flip(contact.getGatewayKey(), 9)))) {
      texts.add(Backend.formatInvitation(good.toBuilder().setContact(bad).build()));
    }
    for (String text : texts) {
      assertRefused("BAD_INVITATION", () -> Device.enrol(root.resolve("alice"), text));
    }
    assertFalse(Files.exists(root.resolve("alice")));
  }

  @Test
  void revokedDevicesAreShutOut() {
    Device alice = office().enrol("alice");
    office().revoke(alice);
    Device restarted = office().reload(alice, Fixtures.defaults());
    assertRefused("LOGIN_FAILED", () -> Mail.of(restarted));
  }

  @Test
  void theExampleSendsItsMessage(@TempDir Path folder) throws Exception {
    String output =
        Fixtures.runJava(
            0,
            folder,
            "-XX:TieredStopAtLevel=1",
            Path.of("examples/FirstMessage.java").toAbsolutePath().toString(),
            Backend.formatInvitation(office().invite("alice", "main")),
            Backend.formatInvitation(office().invite("bob", "main")));
    assertTrue(output.endsWith("alice: Hello from Java\n"), output);
  }
}
