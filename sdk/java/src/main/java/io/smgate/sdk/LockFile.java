package io.smgate.sdk;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Makes threads and processes take turns, through a file that is removed after each. */
final class LockFile {
  /** What is done in a turn. */
  interface Work {
    void run() throws IOException;
  }

  private static final long POLL_MS = 20;

  /** Closing any handle of a file drops the process's lock on it, so one thread opens each. */
  private static final Set<Path> IN_USE = ConcurrentHashMap.newKeySet();

  private LockFile() {}

  /** Waits for the lock, and holds it during the work. Not re-entrant. */
  static void hold(Path lock, Work work) throws IOException {
    Path file = lock.toAbsolutePath().getParent().toRealPath().resolve(lock.getFileName());
    while (!IN_USE.add(file)) {
      pause();
    }
    try {
      while (!tryHolding(file, work)) {
        pause();
      }
    } finally {
      IN_USE.remove(file);
    }
  }

  private static boolean tryHolding(Path file, Work work) throws IOException {
    boolean leftBehind = false;
    try (RandomAccessFile opened = PrivateFiles.open(file)) {
      if (opened.getChannel().tryLock() == null) {
        return false;
      }
      // The last holder may have removed the file between its opening and its locking.
      try (RandomAccessFile named = PrivateFiles.open(file)) {
        if (!isLockedHere(named)) {
          return false;
        }
        try {
          work.run();
          return true;
        } finally {
          leftBehind = !file.toFile().delete();
        }
      }
    } finally {
      if (leftBehind) {
        file.toFile().delete(); // Windows removes a file only if nobody has it open.
      }
    }
  }

  /** Java's only way to tell that two handles are of one file. */
  private static boolean isLockedHere(RandomAccessFile file) throws IOException {
    try {
      file.getChannel().tryLock();
      return false;
    } catch (OverlappingFileLockException e) {
      return true;
    }
  }

  private static void pause() {
    try {
      Thread.sleep(POLL_MS);
    } catch (InterruptedException e) {
      throw Failure.ofInterrupt(e);
    }
  }
}
