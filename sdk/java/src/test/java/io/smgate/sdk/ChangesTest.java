package io.smgate.sdk;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import io.smgate.v1.Custody;
import io.smgate.v1.User;
import io.smgate.v1.VersionedKey;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Which differences from a pin need a person's word. */
class ChangesTest {
  private static final Identity FIRST = Fixtures.identity("bob", "desk");
  private static final User PIN = Fixtures.listing(FIRST);
  private static final User THIRD = Fixtures.listing(rotate(rotate(FIRST)));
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
            d -> d.getEncryptionKeysBuilder(2).setVersion(4),
            d -> d.getEncryptionKeysBuilder(0).setKey(STRANGE),
            d -> d.addEncryptionKeys(VersionedKey.newBuilder().setVersion(4).setKey(STRANGE)));
    for (var edit : edits) {
      User now = edited(edit);
      assertEquals(PIN, Changes.followRotations("acme", PIN, now));
      assertTrue(changes(now).get(0).startsWith("desk has other keys"));
    }
    assertEquals(PIN, Changes.followRotations("another tenant", PIN, THIRD));
  }

  @Test
  void rotationsCarryNoOtherChangeWithThem() {
    assertEquals(List.of("desk is now an archive"), changes(edited(d -> d.setArchive(true))));
    assertEquals(List.of("desk is revoked"), changes(edited(d -> d.setRevoked(true))));
    List<String> custody = changes(edited(d -> d.setCustody(Custody.CUSTODY_GATEWAY)));
    assertTrue(custody.get(0).contains("held by the gateway"));
  }

  @Test
  void devicesThatVanishOrComeTwiceAreChanges() {
    assertEquals(List.of("desk is gone"), changes(PIN.toBuilder().clearDevices().build()));
    User twice = PIN.toBuilder().addDevices(PIN.getDevices(0)).build();
    assertTrue(changes(twice).get(0).startsWith("desk is new"));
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
