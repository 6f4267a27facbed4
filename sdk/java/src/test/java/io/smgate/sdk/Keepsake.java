package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.address;
import static io.smgate.sdk.Fixtures.defaults;

import com.google.protobuf.MessageLite;
import io.smgate.v1.Delivery;
import io.smgate.v1.Invitation;
import io.smgate.v1.ListUsersResponse;
import io.smgate.v1.RotateKeysRequest;
import io.smgate.v1.SubscribeResponse;
import io.smgate.v1.User;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipOutputStream;

/**
 * Three devices' folders, beside what their gateway said at the time. Bob is enrolled, Carol's
 * enrolment was cut short, and Dave never had a gateway.
 */
record Keepsake(Path root) {
  /** A device judges expiry, of mail and of its memory of mail, by a clock that no test sets. */
  private static final Duration CENTURY = Duration.ofDays(36_500);

  void write(Office office) throws IOException {
    String bobs = Backend.formatInvitation(office.invite("bob", "main"));
    try (Device bob = Device.enrol(root.resolve("bob"), bobs)) {
      exchangeMail(office, bob);
    }
    Invitation carols = office.invite("carol", "main");
    Folder.create(root.resolve("carol"), carols);
    keep("invitation", carols);
    try (Device dave =
        Device.create(root.resolve("dave"), office.name(), address("dave", "main"), defaults())) {
      keep("registration", dave.registration());
    }
  }

  byte[] kept(String name) throws IOException {
    return Files.readAllBytes(root.resolve(name));
  }

  /** Fails if the file exists. */
  void freeze(Path zip) throws IOException {
    new ZipOutputStream(Files.newOutputStream(zip, StandardOpenOption.CREATE_NEW)).close();
    try (FileSystem archive = FileSystems.newFileSystem(zip)) {
      copyContent(root, archive.getPath("/"));
    }
  }

  void thaw(Path zip) throws IOException {
    try (FileSystem archive = FileSystems.newFileSystem(zip)) {
      copyContent(archive.getPath("/"), root);
    }
  }

  private void exchangeMail(Office office, Device bob) throws IOException {
    Options trusting = Options.builder().trustDirectory().build();
    Device alice = office.enrol(office.invite("alice", "main"), trusting);
    office.revoke(office.enrol("alice", "lost"));
    office.archive(office.enrol("档案", "vault"), true);
    office.held("bot");

    alice.send(toBob("read"));
    alice.send(toBob("read too"));
    List<Delivery> mail = office.peek(bob);
    Mail.of(bob);
    bob.send(Outgoing.toUser("alice").id(MessageId.of("asked")).wantReceipt().build());
    Mail.of(alice);
    alice.send(toBob("to the retired key"));
    bob.rotateKeys();
    alice.rotateKeys();
    alice.send(toBob("to the current key"));

    List<User> pins = Stream.of("bob", "alice", "bot", "档案").map(bob::lookUp).toList();
    pins.forEach(bob::pin);
    // The gateway takes this rotation, and Bob does not hear of it.
    RotateKeysRequest rotation = bob.prepareRotation();
    office.directory().rotateKeys(rotation);
    alice.send(toBob("to the next key"));
    mail.addAll(office.peek(bob));
    keep("pins", ListUsersResponse.newBuilder().addAllUsers(pins).build());
    keep("rotation", rotation);
    keep("mail", SubscribeResponse.newBuilder().addAllDeliveries(mail).build());
  }

  private void keep(String name, MessageLite message) throws IOException {
    Files.write(root.resolve(name), message.toByteArray());
  }

  private static Outgoing toBob(String text) {
    return Outgoing.toUser("bob").text(text).metadata(new byte[] {7}).lifetime(CENTURY).build();
  }

  private static void copyContent(Path from, Path to) throws IOException {
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.skip(1).toList()) {
        Files.copy(file, to.resolve(from.relativize(file).toString()));
      }
    }
  }
}
