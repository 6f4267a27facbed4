package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import io.smgate.v1.Custody;
import io.smgate.v1.User;
import io.smgate.v1.VersionedKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Compares a pinned user with what the directory now says. Both have passed {@link Listings}. */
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
      // A revoked device's key may be in other hands, so it endorses nothing.
      if (after.isPresent()
          && !before.getRevoked()
          && isEndorsed(tenant, address, before, after.get())) {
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
    for (io.smgate.v1.Device after : now.getDevicesList()) {
      Optional<io.smgate.v1.Device> before = device(pinned, after.getName());
      if (before.isPresent()) {
        differences(before.get(), after).forEach(each -> changes.add(after.getName() + each));
      } else {
        changes.add(after.getName() + " is new (" + traits(after) + ")");
      }
    }
    for (io.smgate.v1.Device before : pinned.getDevicesList()) {
      if (!device(now, before.getName()).isPresent()) {
        changes.add(before.getName() + " is gone");
      }
    }
    return changes;
  }

  /** A sentence for each archive of a user that is to join the tenant's list of them. */
  static List<String> describeArchives(User user) {
    List<String> archives = new ArrayList<>();
    for (io.smgate.v1.Device device : user.getDevicesList()) {
      if (device.getArchive()) {
        archives.add(
            device.getName() + " would get a copy of every message (" + traits(device) + ")");
      }
    }
    return archives;
  }

  private static List<String> differences(io.smgate.v1.Device before, io.smgate.v1.Device after) {
    List<String> differences = new ArrayList<>();
    String traits = " (" + traits(after) + ")";
    if (before.getRevoked() != after.getRevoked()) {
      differences.add(after.getRevoked() ? " is revoked" : " is back in use" + traits);
    }
    if (before.getArchive() != after.getArchive()) {
      differences.add(
          after.getArchive() ? " is now an archive" + traits : " is no longer an archive");
    }
    if (before.getCustodyValue() != after.getCustodyValue()) {
      differences.add(" has another custody" + traits);
    }
    if (!sameKeys(before.getSigningKeysList(), after.getSigningKeysList())
        || !sameKeys(before.getEncryptionKeysList(), after.getEncryptionKeysList())) {
      differences.add(" has other keys" + traits);
    }
    return differences;
  }

  private static boolean sameKeys(List<VersionedKey> a, List<VersionedKey> b) {
    return a.size() == b.size()
        && IntStream.range(0, a.size()).allMatch(i -> a.get(i).getKey().equals(b.get(i).getKey()));
  }

  private static String traits(io.smgate.v1.Device device) {
    return "fingerprint "
        + fingerprint(device)
        + ", keys held by the "
        + (device.getCustody() == Custody.CUSTODY_DEVICE ? "device" : "gateway")
        + (device.getArchive() ? ", an archive" : "")
        + (device.getRevoked() ? ", revoked" : "");
  }

  private static String fingerprint(io.smgate.v1.Device device) {
    List<ByteString> history = new ArrayList<>();
    for (int i = 0; i < device.getSigningKeysCount(); i++) {
      Collections.addAll(
          history, device.getSigningKeys(i).getKey(), device.getEncryptionKeys(i).getKey());
    }
    return Keys.fingerprint(history);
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
        || !sameKeys(signing.subList(0, known), before.getSigningKeysList())
        || !sameKeys(encryption.subList(0, known), before.getEncryptionKeysList())) {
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
