package io.smgate.sdk;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The durable messages that a device has handled, each until it may be forgotten. To hold one is
 * to be the device's only receiver. For one thread.
 */
final class SeenMail implements AutoCloseable {
  static final int HASH_BYTES = 16;

  private static final int RECORD_BYTES = HASH_BYTES + Long.BYTES;
  private static final int LEAST_TO_COMPACT = 1024;

  /** Closing any handle of a file drops the process's lock on it, so a second is never opened. */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path file;
  private final Map<ByteString, Long> expiries = new HashMap<>();
  private final Map<ByteString, Long> unsynced = new HashMap<>();
  private RandomAccessFile lock;
  private long records;
  private long compactAt;

  private SeenMail(Path file) {
    this.file = file;
  }

  static SeenMail acquire(Folder folder) {
    SeenMail seen = new SeenMail(folder.path().resolve("seen"));
    requireAlone(HELD.add(seen.file));
    boolean loaded = false;
    try {
      seen.lock = PrivateFiles.open(folder.path().resolve("seen.lock"));
      requireAlone(seen.lock.getChannel().tryLock() != null);
      seen.load();
      loaded = true;
      return seen;
    } catch (IOException e) {
      throw Failure.ofFile(seen.file, e);
    } finally {
      if (!loaded) {
        seen.close();
      }
    }
  }

  boolean contains(ByteString hash) {
    return expiries.containsKey(hash);
  }

  void add(ByteString hash, long untilMs) {
    if (untilMs > expiries.getOrDefault(hash, 0L)) {
      expiries.put(hash, untilMs);
      unsynced.put(hash, untilMs);
    }
  }

  /** Returns once all that was added is on disk. */
  void sync() {
    if (unsynced.isEmpty()) {
      return;
    }
    try {
      if (records + unsynced.size() >= compactAt) {
        compact();
      } else {
        append();
      }
      unsynced.clear();
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    }
  }

  @Override
  public void close() {
    try {
      if (lock != null) {
        lock.close();
      }
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    } finally {
      HELD.remove(file);
    }
  }

  private void load() throws IOException {
    if (!Files.exists(file)) {
      compact();
      return;
    }
    ByteBuffer content = ByteBuffer.wrap(Files.readAllBytes(file));
    // A crash may have left part of a record, which the next append overwrites.
    for (; content.remaining() >= RECORD_BYTES; records++) {
      expiries.merge(ByteString.copyFrom(content, HASH_BYTES), content.getLong(), Math::max);
    }
    forgetExpired();
  }

  private void append() throws IOException {
    try (RandomAccessFile out = PrivateFiles.open(file)) {
      out.seek(records * RECORD_BYTES);
      out.write(serialise(unsynced));
      out.getFD().sync();
    }
    records += unsynced.size();
  }

  private void compact() throws IOException {
    forgetExpired();
    PrivateFiles.replace(file, serialise(expiries));
    records = expiries.size();
  }

  private void forgetExpired() {
    long now = System.currentTimeMillis();
    expiries.values().removeIf(until -> until <= now);
    compactAt = Math.max(LEAST_TO_COMPACT, 2L * expiries.size());
  }

  private static byte[] serialise(Map<ByteString, Long> entries) {
    ByteBuffer out = ByteBuffer.allocate(entries.size() * RECORD_BYTES);
    entries.forEach((hash, until) -> out.put(hash.toByteArray()).putLong(until));
    return out.array();
  }

  private static void requireAlone(boolean alone) {
    Failure.ALREADY_RECEIVING.unless(
        alone, "Another thread or process is receiving for this device. Stop it first.");
  }
}
