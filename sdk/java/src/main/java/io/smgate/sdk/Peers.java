package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import io.smgate.v1.User;
import io.smgate.v1.VersionedKey;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The users and archives that a device has pinned, and how the pins may move. Thread-safe. */
final class Peers {
  private final Folder folder;
  private final String tenant;
  private final Lookups lookups;
  private final boolean trustDirectory;

  Peers(Folder folder, String tenant, Lookups lookups, boolean trustDirectory) {
    this.folder = folder;
    this.tenant = tenant;
    this.lookups = lookups;
    this.trustDirectory = trustDirectory;
  }

  /** The users' pins. Those that have none are looked up and pinned. */
  List<User> pins(Collection<String> ids) {
    List<User> pins = new ArrayList<>();
    List<String> unknown = new ArrayList<>();
    for (String id : ids) {
      Optional<User> pin = folder.pin(id);
      pin.ifPresent(pins::add);
      if (!pin.isPresent()) {
        unknown.add(id);
      }
    }
    lookups.users(unknown).forEach(user -> pins.add(follow(user)));
    return pins;
  }

  /** The users that have archives. The list is pinned when it is first asked for. */
  Set<String> archives() {
    Optional<Set<String>> pinned = folder.archives();
    if (pinned.isPresent() || lookups.isOffline()) {
      return pinned.orElse(Collections.emptySet());
    }
    List<User> users = lookups.archives();
    requireNone(unfollowed(users));
    Set<String> ids = users.stream().map(User::getId).collect(Collectors.toSet());
    return folder.locked(
        () -> {
          if (!folder.archives().isPresent()) {
            folder.storeArchives(ids);
          }
          return folder.archives().get();
        });
  }

  /** Brings pins up to date, and throws PEER_CHANGED if some cannot be without a person's word. */
  void refresh(Collection<String> users, boolean withArchives) {
    Set<String> ids = new LinkedHashSet<>(users);
    Map<String, User> changed = new LinkedHashMap<>();
    if (withArchives) {
      Set<String> listed = archives();
      ids.addAll(listed);
      for (User user : lookups.archives()) {
        if (!listed.contains(user.getId())) {
          ids.remove(user.getId());
          if (trustDirectory) {
            accept(user);
          } else {
            changed.put(user.getId(), user);
          }
        }
      }
    }
    changed.putAll(unfollowed(lookups.users(ids)));
    requireNone(changed);
  }

  /** A sender's key, from its pin or from a rotation that the pin endorsed. */
  ByteString signingKey(Address sender, int version) {
    Optional<ByteString> pinned =
        folder.pin(sender.getUser()).flatMap(pin -> signingKey(pin, sender, version));
    if (pinned.isPresent()) {
      return pinned.get();
    }
    Failure.PEER_CHANGED.unless(
        !lookups.isOffline() || !folder.pin(sender.getUser()).isPresent(),
        Names.show(sender) + " signs with a key that is not pinned. Pin the user afresh.");
    User now = lookups.user(sender.getUser());
    Failure.BAD_SIGNATURE.unless(
        signingKey(now, sender, version).isPresent(),
        "The directory has no such signing key of " + Names.show(sender) + ".");
    return signingKey(follow(now), sender, version)
        .orElseThrow(() -> changed(Collections.singleton(now)));
  }

  List<String> describeChanges(User now) {
    User pin = folder.pin(now.getId()).orElse(User.getDefaultInstance());
    List<String> changes = Changes.describe(Changes.followRotations(tenant, pin, now), now);
    boolean joinsArchives =
        folder.archives().map(ids -> !ids.contains(now.getId())).orElse(lookups.isOffline());
    if (joinsArchives) {
      changes.addAll(Changes.describeArchives(now));
    }
    return changes;
  }

  /** Pins the user as given, and its place among the archives with it. */
  void accept(User user) {
    folder.locked(
        () -> {
          folder.storePin(user);
          Optional<Set<String>> pinned = folder.archives();
          if (pinned.isPresent() || lookups.isOffline()) {
            Set<String> ids = new HashSet<>(pinned.orElse(Collections.emptySet()));
            if (Changes.hasArchive(user) ? ids.add(user.getId()) : ids.remove(user.getId())) {
              folder.storeArchives(ids);
            }
          }
          return user;
        });
  }

  /** Follows each user, and gives those that still differ from their pins. */
  private Map<String, User> unfollowed(List<User> users) {
    Map<String, User> changed = new LinkedHashMap<>();
    for (User user : users) {
      if (!follow(user).equals(user)) {
        changed.put(user.getId(), user);
      }
    }
    return changed;
  }

  /** Moves a pin as far towards the directory as it may go unasked, and gives the pin. */
  private User follow(User now) {
    return folder.locked(
        () -> {
          Optional<User> old = folder.pin(now.getId());
          if (!old.isPresent() && now.getDevicesCount() == 0) {
            return now; // A user is not met until it has a device.
          }
          User pin = now;
          if (!trustDirectory && old.isPresent()) {
            User rotated = Changes.followRotations(tenant, old.get(), now);
            pin = Changes.describe(rotated, now).isEmpty() ? now : rotated;
          }
          if (!old.equals(Optional.of(pin))) {
            folder.storePin(pin);
          }
          return pin;
        });
  }

  private void requireNone(Map<String, User> changed) {
    if (!changed.isEmpty()) {
      throw changed(changed.values());
    }
  }

  private SmgateException changed(Collection<User> users) {
    StringBuilder message = new StringBuilder();
    for (User user : users) {
      String changes = String.join("; ", describeChanges(user));
      message.append("The user " + user.getId() + " has changed: " + changes + ". ");
    }
    return Failure.ofPeers(message + "If that is expected, accept it with Device.pin.", users);
  }

  private static Optional<ByteString> signingKey(User user, Address sender, int version) {
    return Changes.device(user, sender.getDevice())
        .flatMap(
            device ->
                device.getSigningKeysList().stream()
                    .filter(key -> key.getVersion() == version)
                    .findFirst())
        .map(VersionedKey::getKey);
  }
}
