package io.smgate.sdk;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import io.smgate.v1.Custody;
import io.smgate.v1.User;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Which differences from a pin need a person's word. */
class ChangesTest {
  private static final Identity FIRST = Fixtures.identity("bob", "desk");
  private static final User PIN = Fixtures.listing(FIRST);
  private static final Identity ROTATED = rotate(rotate(FIRST));
  private static final User THIRD = Fixtures.listing(ROTATED);
  private static final String TRAITS =
      "fingerprint " + ROTATED.fingerprint() + ", keys held by the device";
  private static final ByteString STRANGE = Keys.generate().signingKey();

  @Test
  void endorsedRotationsAndSuspensionAreNoChange() {
    assertEquals(List.of(), changes(THIRD.toBuilder().setSuspended(true).build()));
  }

  @Test
  void rotationsWithAnyBrokenLinkAreChanges() {
    List<Consumer<io.smgate.v1.Device.Builder>> edits =
        List.of(
            d -> d.getSigningKeysBuilder(1).clearEndorsement(),
            d -> d.getSigningKeysBuilder(2).setKey(STRANGE),
            d -> d.getEncryptionKeysBuilder(2).setKey(STRANGE),
            d -> d.getEncryptionKeysBuilder(0).setKey(STRANGE));
    for (var edit : edits) {
      User now = edited(edit);
      assertEquals(PIN, Changes.followRotations("acme", PIN, now));
      assertTrue(changes(now).get(0).startsWith("desk has other keys"));
    }
    assertEquals(PIN, Changes.followRotations("another tenant", PIN, THIRD));
  }

  @Test
  void rotationsCarryNoOtherChangeWithThem() {
    assertEquals(
        List.of("desk is now an archive (" + TRAITS + ", an archive)"),
        changes(edited(d -> d.setArchive(true))));
    assertEquals(List.of("desk is revoked"), changes(edited(d -> d.setRevoked(true))));
    List<String> custody = changes(edited(d -> d.setCustody(Custody.CUSTODY_GATEWAY)));
    assertTrue(custody.get(0).contains("held by the gateway"));
  }

  @Test
  void devicesThatVanishAreChanges() {
    assertEquals(List.of("desk is gone"), changes(PIN.toBuilder().clearDevices().build()));
  }

  @Test
  void noDifferenceHidesAnother() {
    User archive = edited(d -> d.setArchive(true));
    User swapped =
        edited(
            d ->
                d.setRevoked(true)
                    .setCustody(Custody.CUSTODY_GATEWAY)
                    .getEncryptionKeysBuilder(0)
                    .setKey(STRANGE));
    assertEquals(4, Changes.describe(archive, swapped).size());
    assertEquals(
        Stream.of("is back in use", "is now an archive", "has another custody", "has other keys")
            .map(what -> "desk " + what + " (" + TRAITS + ", an archive)")
            .toList(),
        Changes.describe(swapped, archive));
  }

  @Test
  void revokedDevicesEndorseNothing() {
    User.Builder revoked = PIN.toBuilder();
    revoked.getDevicesBuilder(0).setRevoked(true);
    User now = edited(d -> d.setRevoked(true));
    assertEquals(revoked.build(), Changes.followRotations("acme", revoked.build(), now));
  }

  @Test
  void fingerprintsCoverEveryKeyThatADeviceHasHad() {
    ByteString history = ByteString.EMPTY;
    for (int i = 0; i < 3; i++) {
      history = history.concat(THIRD.getDevices(0).getSigningKeys(i).getKey());
      history = history.concat(THIRD.getDevices(0).getEncryptionKeys(i).getKey());
    }
    // Peers cannot yet see the keys of an unfinished rotation.
    String own = ROTATED.rotating(Keys.generate(), Sm.RANDOM).fingerprint();
    assertEquals(Sm.hex(Sm.sm3(history).substring(0, 12)), own.replace("-", ""));
  }

  @Test
  void unknownFieldsAreNoChange() {
    User now = edited(d -> d.getSigningKeysBuilder(0).setUnknownFields(Fixtures.newerField()));
    assertEquals(List.of(), changes(now));
  }

  @Test
  void malformedListingsAreRefused() {
    List<User> listings =
        List.of(
            PIN.toBuilder().addDevices(PIN.getDevices(0)).build(),
            edited(d -> d.setName("desk\n")),
            edited(d -> d.clearSigningKeys().clearEncryptionKeys()),
            edited(d -> d.getSigningKeysBuilder(2).setVersion(4)),
            edited(d -> d.getEncryptionKeysBuilder(0).setKey(STRANGE.substring(1))),
            edited(d -> d.removeEncryptionKeys(2)),
            edited(d -> d.setArchive(true).setRevoked(true)));
    Listings.checkArchives(List.of(THIRD));
    for (User listing : listings) {
      Fixtures.assertRefused("BAD_ANSWER", () -> Listings.checkArchives(List.of(listing)));
    }
  }

  private static Identity rotate(Identity identity) {
    return identity.rotating(Keys.generate(), Sm.RANDOM).rotated(identity.version() + 1);
  }

  private static User edited(Consumer<io.smgate.v1.Device.Builder> edit) {
    User.Builder user = THIRD.toBuilder();
    edit.accept(user.getDevicesBuilder(0));
    return user.build();
  }

  private static List<String> changes(User now) {
    return Changes.describe(Changes.followRotations("acme", PIN, now), now);
  }
}
