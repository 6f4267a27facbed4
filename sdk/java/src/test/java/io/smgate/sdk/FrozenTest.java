package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.address;
import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import io.smgate.v1.Delivery;
import io.smgate.v1.Envelope;
import io.smgate.v1.Invitation;
import io.smgate.v1.ListUsersResponse;
import io.smgate.v1.RotateKeysRequest;
import io.smgate.v1.SubscribeResponse;
import io.smgate.v1.User;
import io.smgate.v1.UserSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What each released format stored opens whole, with no gateway. To freeze a new format as version
 * N, run this, and add "vN" to the formats below:
 *
 * <pre>SMGATE_FREEZE=src/test/frozen/vN.zip sdk/java/check.sh -Dtest=FrozenTest</pre>
 */
class FrozenTest {
  @TempDir private Path root;

  @ParameterizedTest
  @ValueSource(strings = {"v1"})
  void frozenFoldersOpenWhole(String format) throws IOException {
    Keepsake keepsake = new Keepsake(root);
    keepsake.thaw(Path.of("src/test/frozen", format + ".zip"));
    assertEverything(keepsake);
  }

  /** Shows that the writer and the reader agree. */
  @Test
  void freshFoldersOpenWhole(@TempDir Path scratch) throws IOException {
    Keepsake keepsake = new Keepsake(root);
    try (Gateway gateway = new Gateway(scratch, "");
        Office office = new Office(gateway, scratch)) {
      keepsake.write(office);
    }
    String zip = System.getenv().getOrDefault("SMGATE_FREEZE", "");
    if (!zip.isEmpty()) {
      keepsake.freeze(Path.of(zip));
    }
    assertEverything(keepsake);
  }

  private void assertEverything(Keepsake keepsake) throws IOException {
    Invitation invitation = Invitation.parseFrom(keepsake.kept("invitation"));
    // Not by Device.load, which would go on to enrol her.
    Identity carol = folder("carol").identity();
    assertEquals(invitation.getCode(), carol.invitationCode());
    assertEquals(invitation.getContact(), carol.contact());
    assertEquals(invitation.getContact(), folder("bob").identity().contact());
    assertFalse(folder("bob").identity().isEnrolling());

    try (Device bob = Device.load(root.resolve("bob"))) {
      assertEquals(invitation.getTenant(), bob.tenant());
      assertEquals(address("bob", "main"), bob.address());
      assertPins(bob, ListUsersResponse.parseFrom(keepsake.kept("pins")).getUsersList());
      assertMailOnce(bob, SubscribeResponse.parseFrom(keepsake.kept("mail")).getDeliveriesList());
      assertRotation(bob, RotateKeysRequest.parseFrom(keepsake.kept("rotation")));
    }
    try (Device dave = Device.load(root.resolve("dave"))) {
      assertEquals(UserSpec.parseFrom(keepsake.kept("registration")), dave.registration());
      assertRefused("OFFLINE", dave::rotateKeys);
    }
  }

  private void assertPins(Device bob, List<User> pins) {
    pins.forEach(pin -> assertEquals(Optional.of(pin), bob.pinned(pin.getId())));
    assertEquals(Optional.of(Set.of("档案")), folder("bob").archives());
    var own = pins.get(0).getDevices(0);
    List<ByteString> history =
        List.of(
            own.getSigningKeys(0).getKey(), own.getEncryptionKeys(0).getKey(),
            own.getSigningKeys(1).getKey(), own.getEncryptionKeys(1).getKey());
    assertEquals(Keys.fingerprint(history), bob.fingerprint());
  }

  /** The deliveries are the two messages that Bob has read, and all that was waiting. */
  private static void assertMailOnce(Device bob, List<Delivery> deliveries) {
    List<String> unread = List.of("to the retired key", "to the current key", "to the next key");
    for (List<String> texts : List.of(unread, List.<String>of())) {
      Mail mail = new Mail();
      assertEquals(6, bob.open(deliveries, mail.handlers()).size());
      assertEquals(List.of(), mail.refusals());
      assertEquals(texts, mail.texts());
      assertEquals(MessageId.of("asked"), mail.receipts().get(0).messageId());
    }
  }

  private static void assertRotation(Device bob, RotateKeysRequest rotation) {
    assertSealsWith(bob, bob.pinned("bob").get().getDevices(0).getSigningKeys(1).getKey());
    assertEquals(rotation, bob.prepareRotation());
    bob.confirmRotation(rotation.getVersion());
    assertSealsWith(bob, rotation.getSigningKey());
  }

  private static void assertSealsWith(Device bob, ByteString signingKey) {
    Envelope sealed = bob.seal(text("alice", ""));
    assertTrue(Sm2.verify(signingKey, sealed.getDigest(), sealed.getSignature()));
    assertEquals(
        List.of("alice/main", "档案/vault"),
        sealed.getCapsulesList().stream().map(c -> Names.show(c.getRecipient())).sorted().toList());
  }

  private Folder folder(String user) {
    return Folder.existing(root.resolve(user));
  }
}
