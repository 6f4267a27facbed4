package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.smgate.v1.Address;
import io.smgate.v1.Attachment;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files, through a real gateway. */
class AttachmentsTest extends WithGateway {
  private static final int PIECE = 65_536;
  private static final int HEAP_MIB = 32;

  private Path root;
  private Device alice;

  /** Uploads and downloads a file, in a process of its own. */
  static final class RoundTrip {
    public static void main(String[] args) {
      try (Device device = Device.load(Path.of(args[0]))) {
        Attachment attachment = device.attachments().upload(Path.of(args[1]));
        device.attachments().download(attachment, Path.of(args[2]));
      }
    }
  }

  /** Adds to a count in a file, in turns with other processes. */
  static final class Counter {
    static final int TURNS = 200;

    public static void main(String[] args) throws IOException {
      for (int i = 0; i < TURNS; i++) {
        add(Path.of(args[0]));
      }
    }

    static void add(Path count) throws IOException {
      LockFile.hold(
          count.resolveSibling("lock"),
          () -> Files.writeString(count, "" + (Integer.parseInt(Files.readString(count)) + 1)));
    }
  }

  @BeforeEach
  void enrol(@TempDir Path folder) {
    root = folder;
    alice = office().enrol("alice");
  }

  @Test
  void filesReachTheirAddresseesAndNoOneElse() throws IOException {
    Device bob = office().enrol("bob");
    Outgoing.Builder outgoing = Outgoing.toUser("bob").text("see these");
    List<Path> files = List.of(file(0), file(5), file(PIECE), file(17 * PIECE + 1));
    files.forEach(file -> outgoing.attach(alice.attachments().upload(file)));
    alice.send(outgoing.build());

    Message message = Mail.of(bob).messages().get(0);

    assertEquals("see these", message.text());
    for (int i = 0; i < files.size(); i++) {
      assertEquals(files.get(i).getFileName().toString(), message.attachments().get(i).getName());
      bob.attachments().download(message.attachments().get(i), copy());
      assertEquals(-1, Files.mismatch(files.get(i), copy()));
    }
    Attachments stranger = office().enrol("eve").attachments();
    Attachment last = message.attachments().get(3);
    assertRefused("UNKNOWN_ATTACHMENT", () -> stranger.download(last, copy()));
    assertFalse(Files.exists(Attachments.partialFile(last, copy())));
  }

  @Test
  void backendsAttachFilesToDrafts() throws IOException {
    Address bot = office().held("bot");
    Path file = file(100);
    Attachment attachment = office().backend().attachments(bot).upload(file);
    office().backend().send(bot, Outgoing.toUser("alice").attach(attachment).build());
    alice.attachments().download(Mail.of(alice).messages().get(0).attachments().get(0), copy());
    assertEquals(-1, Files.mismatch(file, copy()));
  }

  @Test
  void filesLargerThanTheHeapGoBothWays() throws Exception {
    Path file = file((HEAP_MIB + 8) << 20);
    Fixtures.runJava(
        0,
        root,
        "-Xmx" + HEAP_MIB + "m",
        "-XX:MaxDirectMemorySize=24m",
        RoundTrip.class.getName(),
        office().folder(alice.address()).toString(),
        file.toString(),
        copy().toString());
    assertEquals(-1, Files.mismatch(file, copy()));
  }

  @Test
  void filesThatChangedAreNotUploadedUnderTheOldKey() throws IOException {
    Path file = file(PIECE + 1);
    Attachment prepared = Attachments.prepare(file);
    Files.write(file, new byte[] {0, 0, 0, 0}, StandardOpenOption.WRITE);
    assertRefused("FILE_CHANGED", () -> alice.attachments().upload(file, prepared));
    assertRefused("UNKNOWN_ATTACHMENT", () -> alice.attachments().download(prepared, copy()));
  }

  @Test
  void otherContentUnderTheSameKeyIsRefusedAndLeavesNoFile() throws IOException {
    Attachment stored = alice.attachments().upload(file(100));
    Attachment signed = stored.toBuilder().setDigest(Fixtures.flip(stored.getDigest(), 0)).build();
    assertRefused("BAD_CHUNK", () -> alice.attachments().download(signed, copy()));
    assertFalse(Files.exists(copy()) || Files.exists(Attachments.partialFile(signed, copy())));
  }

  @Test
  void damagedPartsOfADownloadAreFetchedAgain() throws IOException {
    Path file = file(2 * PIECE);
    Attachment attachment = alice.attachments().upload(file);
    Files.write(Attachments.partialFile(attachment, copy()), new byte[3 * PIECE]);
    alice.attachments().download(attachment, copy());
    assertEquals(-1, Files.mismatch(file, copy()));
  }

  @Test
  void downloadsToOneTargetTakeTurns() throws Exception {
    Path file = file(17 * PIECE);
    Attachment attachment = alice.attachments().upload(file);
    Callable<Long> download =
        () -> {
          alice.attachments().download(attachment, copy());
          return Files.mismatch(file, copy());
        };
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      for (Future<Long> mismatch : threads.invokeAll(Collections.nCopies(3, download))) {
        assertEquals(-1, mismatch.get());
      }
    } finally {
      threads.shutdownNow();
    }
    assertEquals(2, root.toFile().list().length);
  }

  @Test
  void processesTakeTurnsAtALockFile() throws Exception {
    Path count = Files.writeString(root.resolve("count"), "0");
    FutureTask<String> other =
        new FutureTask<>(() -> Fixtures.runJava(0, root, Counter.class.getName(), "count"));
    new Thread(other).start();
    int turns = Counter.TURNS;
    for (; !other.isDone(); turns++) {
      Counter.add(count);
      Thread.sleep(1);
    }
    other.get();
    assertEquals("" + turns, Files.readString(count));
  }

  @Test
  void filesThatAreMissingOrTooLargeAreRefused() throws IOException {
    assertRefused("FILE_ERROR", () -> alice.attachments().upload(copy()));
    try (RandomAccessFile sparse = new RandomAccessFile(copy().toFile(), "rw")) {
      sparse.setLength((2L << 30) + 1);
    }
    assertRefused("TOO_LARGE", () -> alice.attachments().upload(copy()));
  }

  private Path file(int size) throws IOException {
    return Fixtures.randomFile(root, size);
  }

  private Path copy() {
    return root.resolve("copy");
  }
}
