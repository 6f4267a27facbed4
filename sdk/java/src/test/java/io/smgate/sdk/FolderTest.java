package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.address;
import static io.smgate.sdk.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import io.smgate.v1.User;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A device's files. */
class FolderTest {
  @TempDir private Path root;

  @Test
  void keysArePrivateAndComeBack() throws IOException {
    try (Device created = create("alice");
        Device loaded = Device.load(root)) {
      assertEquals(created.registration(), loaded.registration());
      assertTrue(loaded.fingerprint().matches("[0-9a-f]{4}(-[0-9a-f]{4}){5}"));
      created.pin(User.newBuilder().setId("../../bob").build());
      created.open(List.of(), new Mail().handlers());
      assertTrue(loaded.pinned("../../bob").isPresent());
    }
    try (Stream<Path> files = Files.walk(root)) {
      for (Path file : files.toList()) {
        String mode = PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
        assertEquals(Files.isDirectory(file) ? "rwx------" : "rw-------", mode, file::toString);
      }
    }
  }

  @Test
  void foldersThatAreMissingDamagedOrNewerAreRefused() throws IOException {
    assertRefused("BAD_DEVICE_FOLDER", () -> Device.load(root));
    create("alice").close();
    ByteString good = ByteString.copyFrom(Files.readAllBytes(root.resolve("device")));
    ByteString items = good.substring(16, good.size() - 32);
    ByteString newer = good.substring(0, 12).concat(Transcript.u32(2)).concat(items);
    Map<ByteString, String> cases =
        Map.of(
            Fixtures.flip(good, 100), "damaged",
            good.substring(0, 20), "damaged",
            newer.concat(Sm.sm3(newer)), "newer format");
    for (var each : cases.entrySet()) {
      Files.write(root.resolve("device"), each.getKey().toByteArray());
      String said = assertRefused("BAD_DEVICE_FOLDER", () -> Device.load(root)).getMessage();
      assertTrue(said.contains(each.getValue()), said);
      assertRefused("BAD_DEVICE_FOLDER", () -> create("alice"));
      assertArrayEquals(each.getKey().toByteArray(), Files.readAllBytes(root.resolve("device")));
    }
  }

  @Test
  void foldersInOtherUseAreLeftAlone() throws IOException {
    Path stranger = Files.createFile(root.resolve("notes.txt"));
    assertRefused("BAD_DEVICE_FOLDER", () -> create("alice"));
    Files.delete(stranger);
    create("alice").close();
    assertRefused("BAD_DEVICE_FOLDER", () -> create("bob"));
  }

  @Test
  void handledMailSurvivesATornWriteAndIsForgottenOnceExpired() throws IOException {
    create("alice").close();
    Folder folder = Folder.existing(root);
    remember(folder, 0, 1, Long.MAX_VALUE);
    Files.write(root.resolve("seen"), new byte[7], StandardOpenOption.APPEND);
    remember(folder, 1, 2, Long.MAX_VALUE);
    remember(folder, 2, 600, 1);
    try (SeenMail seen = SeenMail.acquire(folder)) {
      assertTrue(seen.contains(MessageId.of(0).value()) && seen.contains(MessageId.of(1).value()));
      assertFalse(seen.contains(MessageId.of(2).value()));
    }
    remember(folder, 600, 1200, 1);
    assertEquals(2 * 24, Files.size(root.resolve("seen")));
  }

  private static void remember(Folder folder, int from, int to, long untilMs) {
    try (SeenMail seen = SeenMail.acquire(folder)) {
      IntStream.range(from, to).forEach(n -> seen.add(MessageId.of(n).value(), untilMs));
      seen.sync();
    }
  }

  private Device create(String user) {
    return Device.create(root, "acme", address(user, "main"), Fixtures.defaults());
  }
}
