package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Invitation;
import io.smgate.v1.User;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A device's keys and pins on disk. Nothing is cached, so that several processes can share them.
 * Thread-safe.
 */
final class Folder {
  private static final String DEVICE = "device";
  private static final String PINS = "pins";
  private static final String ARCHIVES = "archives";
  private static final String LOCK = "lock";

  /** A file lock belongs to the whole process, so its threads queue at one of these first. */
  private static final Object[] MONITORS = Stream.generate(Object::new).limit(64).toArray();

  private final Path path;

  private Folder(Path path) {
    this.path = path;
  }

  static Folder existing(Path path) {
    Failure.BAD_DEVICE_FOLDER.unless(
        Files.exists(path.resolve(DEVICE)), path + " holds no device. Enrol one there first.");
    try {
      return new Folder(path.toRealPath());
    } catch (IOException e) {
      throw Failure.ofFile(path, e);
    }
  }

  /** Stores new keys for the invited device, unless the folder has that device's already. */
  static Folder create(Path path, Invitation invitation) {
    Folder folder;
    try {
      requireNoStrangers(path);
      PrivateFiles.createFolder(path);
      folder = new Folder(path.toRealPath());
      PrivateFiles.createFolder(path.resolve(PINS));
    } catch (IOException e) {
      throw Failure.ofFile(path, e);
    }
    folder.locked(() -> folder.adopt(invitation));
    return folder;
  }

  Path path() {
    return path;
  }

  Identity identity() {
    return RecordFile.read(path.resolve(DEVICE), Identity::fromItems)
        .orElseThrow(() -> Failure.BAD_DEVICE_FOLDER.because(path + " has lost its keys."));
  }

  /** Returns once the changed identity is on disk. */
  Identity update(UnaryOperator<Identity> change) {
    return locked(() -> store(change.apply(identity())));
  }

  Optional<User> pin(String user) {
    return RecordFile.read(pinFile(user), items -> User.parseFrom(items.get(0)));
  }

  /** Call it within {@link #locked}. */
  void storePin(User user) {
    RecordFile.write(pinFile(user.getId()), Collections.singletonList(user.toByteString()));
  }

  /** The users that have archives, or empty if that list is not pinned yet. */
  Optional<Set<String>> archives() {
    return RecordFile.read(
        path.resolve(ARCHIVES),
        ids -> ids.stream().map(ByteString::toStringUtf8).collect(Collectors.toSet()));
  }

  /** Call it within {@link #locked}. */
  void storeArchives(Set<String> users) {
    RecordFile.write(
        path.resolve(ARCHIVES),
        users.stream().map(ByteString::copyFromUtf8).collect(Collectors.toList()));
  }

  /** Runs the work while no other thread or process changes the folder. Not re-entrant. */
  <T> T locked(Supplier<T> work) {
    synchronized (MONITORS[Math.floorMod(path.hashCode(), MONITORS.length)]) {
      try (RandomAccessFile lock = PrivateFiles.open(path.resolve(LOCK))) {
        lock.getChannel().lock();
        return work.get();
      } catch (IOException e) {
        throw Failure.ofFile(path.resolve(LOCK), e);
      }
    }
  }

  private Identity adopt(Invitation invitation) {
    if (!Files.exists(path.resolve(DEVICE))) {
      return store(Identity.generate(invitation));
    }
    Identity old = identity();
    Failure.BAD_DEVICE_FOLDER.unless(
        old.tenant().equals(invitation.getTenant())
            && Names.same(old.address(), invitation.getDevice())
            && old.contact().getGatewayKey().equals(invitation.getContact().getGatewayKey()),
        path + " holds the keys of another device or deployment. Use a new folder.");
    return store(old.invited(invitation));
  }

  private Identity store(Identity identity) {
    RecordFile.write(path.resolve(DEVICE), identity.toItems());
    return identity;
  }

  /** A name may be anything, so its hash names the file. */
  private Path pinFile(String user) {
    return path.resolve(PINS).resolve(Sm.hex(Sm.sm3(ByteString.copyFromUtf8(user))));
  }

  /** Lets through a device's folder, an empty one, and what an interrupted creation leaves. */
  private static void requireNoStrangers(Path path) throws IOException {
    if (!Files.exists(path) || Files.exists(path.resolve(DEVICE))) {
      return;
    }
    List<String> own = Arrays.asList(DEVICE, DEVICE + PrivateFiles.TEMPORARY_SUFFIX, PINS, LOCK);
    try (Stream<Path> files = Files.list(path)) {
      Failure.BAD_DEVICE_FOLDER.unless(
          files.allMatch(file -> own.contains(file.getFileName().toString())),
          path + " holds other files. Give the device a folder of its own.");
    }
  }
}
