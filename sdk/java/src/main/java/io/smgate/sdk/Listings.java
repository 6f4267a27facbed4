package io.smgate.sdk;

import io.smgate.v1.User;
import io.smgate.v1.VersionedKey;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Refuses a listing in which a person could be shown one key while another is used. */
final class Listings {
  private static final int KEY_BYTES = 65;

  private Listings() {}

  /** Blames any fault on the listing's source. */
  static void check(User user, Failure source) {
    require(source, Names.isName(user.getId()), "A user has a bad id");
    Set<String> names = new HashSet<>();
    for (io.smgate.v1.Device device : user.getDevicesList()) {
      require(source, Names.isName(device.getName()), user.getId() + " has a badly named device");
      String who = user.getId() + "/" + device.getName();
      require(source, names.add(device.getName()), who + " is listed twice");
      require(
          source,
          device.getSigningKeysCount() == device.getEncryptionKeysCount()
              && isRing(device.getSigningKeysList())
              && isRing(device.getEncryptionKeysList()),
          who + " lacks a pair of keys for each version from 1");
      require(
          source,
          !(device.getArchive() && device.getRevoked()),
          who + " is both revoked and an archive");
    }
  }

  /** Checks the gateway's list of the users that have archives. */
  static void checkArchives(List<User> users) {
    Set<String> ids = new HashSet<>();
    for (User user : users) {
      check(user, Failure.BAD_ANSWER);
      require(
          Failure.BAD_ANSWER, ids.add(user.getId()), user.getId() + " is twice among the archives");
    }
  }

  private static boolean isRing(List<VersionedKey> keys) {
    for (int i = 0; i < keys.size(); i++) {
      if (keys.get(i).getVersion() != i + 1 || keys.get(i).getKey().size() != KEY_BYTES) {
        return false;
      }
    }
    return !keys.isEmpty();
  }

  private static void require(Failure source, boolean condition, String fault) {
    source.unless(condition, fault + ". No sound directory lists that: check where it came from.");
  }
}
