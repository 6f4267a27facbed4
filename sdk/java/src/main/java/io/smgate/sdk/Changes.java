package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import io.smgate.v1.Custody;
import io.smgate.v1.User;
import io.smgate.v1.VersionedKey;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Compares a pinned user with what the directory now says. */
final class Changes {
  private Changes() {}

  static Optional<io.smgate.v1.Device> device(User user, String name) {
    return user.getDevicesList().stream().filter(each -> each.getName().equals(name)).findFirst();
  }

  static boolean hasArchive(User user) {
    return user.getDevicesList().stream().anyMatch(io.smgate.v1.Device::getArchive);
  }

  /** The pin, with each rotation that a pinned key has endorsed, and no other change. */
  static User followRotations(String tenant, User pinned, User now) {
    User.Builder followed = pinned.toBuilder();
    for (int i = 0; i < pinned.getDevicesCount(); i++) {
      io.smgate.v1.Device before = pinned.getDevices(i);
      Optional<io.smgate.v1.Device> after = device(now, before.getName());
      Address address = Names.address(pinned.getId(), before.getName());
      if (after.isPresent() && isEndorsed(tenant, address, before, after.get())) {
        followed.setDevices(
            i,
            after.get().toBuilder()
                .setCustody(before.getCustody())
                .setRevoked(before.getRevoked())
                .setArchive(before.getArchive()));
      }
    }
    return followed.build();
  }

  /** A sentence for each difference that a person has to accept. Suspension is none. */
  static List<String> describe(User pinned, User now) {
    List<String> changes = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (io.smgate.v1.Device after : now.getDevicesList()) {
      Optional<io.smgate.v1.Device> before = device(pinned, after.getName());
      // A second device under a pinned name is as new as any other.
      if (names.add(after.getName()) && before.isPresent()) {
        differences(before.get(), after).forEach(each -> changes.add(after.getName() + each));
      } else {
        changes.add(after.getName() + " is new (" + traits(after) + ")");
      }
    }
    for (io.smgate.v1.Device before : pinned.getDevicesList()) {
      if (!names.contains(before.getName())) {
        changes.add(before.getName() + " is gone");
      }
    }
    return changes;
  }

  private static List<String> differences(io.smgate.v1.Device before, io.smgate.v1.Device after) {
    List<String> differences = new ArrayList<>();
    if (before.getRevoked() != after.getRevoked()) {
      differences.add(after.getRevoked() ? " is revoked" : " is no longer revoked");
    }
    if (before.getArchive() != after.getArchive()) {
      differences.add(after.getArchive() ? " is now an archive" : " is no longer an archive");
    }
    if (before.getCustodyValue() != after.getCustodyValue()) {
      differences.add(" has another custody (" + traits(after) + ")");
    }
    if (!before.getSigningKeysList().equals(after.getSigningKeysList())
        || !before.getEncryptionKeysList().equals(after.getEncryptionKeysList())) {
      differences.add(" has other keys (" + traits(after) + ")");
    }
    return differences;
  }

  private static String traits(io.smgate.v1.Device device) {
    return "fingerprint "
        + fingerprint(device)
        + (device.getCustody() == Custody.CUSTODY_GATEWAY ? ", held by the gateway" : "")
        + (device.getArchive() ? ", an archive" : "")
        + (device.getRevoked() ? ", revoked" : "");
  }

  private static String fingerprint(io.smgate.v1.Device device) {
    return Keys.fingerprint(
        current(device.getSigningKeysList()).getKey(),
        current(device.getEncryptionKeysList()).getKey());
  }

  /** The newest, or an empty key if there is none. */
  static VersionedKey current(List<VersionedKey> keys) {
    return keys.isEmpty() ? VersionedKey.getDefaultInstance() : keys.get(keys.size() - 1);
  }

  private static boolean isEndorsed(
      String tenant, Address address, io.smgate.v1.Device before, io.smgate.v1.Device after) {
    List<VersionedKey> signing = after.getSigningKeysList();
    List<VersionedKey> encryption = after.getEncryptionKeysList();
    int known = before.getSigningKeysCount();
    if (known == 0
        || signing.size() <= known
        || signing.size() != encryption.size()
        || !signing.subList(0, known).equals(before.getSigningKeysList())
        || !encryption.subList(0, known).equals(before.getEncryptionKeysList())) {
      return false;
    }
    for (int i = known; i < signing.size(); i++) {
      VersionedKey previous = signing.get(i - 1);
      VersionedKey next = signing.get(i);
      int version = previous.getVersion() + 1;
      ByteString statement =
          Hashes.rotation(tenant, address, version, next.getKey(), encryption.get(i).getKey());
      if (next.getVersion() != version
          || encryption.get(i).getVersion() != version
          || !Sm2.verify(previous.getKey(), statement, next.getEndorsement())) {
        return false;
      }
    }
    return true;
  }
}
