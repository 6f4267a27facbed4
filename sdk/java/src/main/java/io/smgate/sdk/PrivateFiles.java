package io.smgate.sdk;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;

/** Files that only their owner can read, and that a crash leaves whole. */
final class PrivateFiles {
  static final String TEMPORARY_SUFFIX = ".new";

  private PrivateFiles() {}

  /** Creates a folder, or makes an existing one private. */
  static void createFolder(Path folder) throws IOException {
    Files.createDirectories(folder);
    if (isPosix(folder)) {
      Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx------"));
    }
    syncFolderOf(folder);
  }

  /** Opens a file to read and write, creating it if need be. */
  static RandomAccessFile open(Path file) throws IOException {
    if (isPosix(file)) {
      try {
        Files.createFile(
            file,
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
      } catch (FileAlreadyExistsException expected) {
        // It has been private since an earlier call created it.
      }
    }
    return new RandomAccessFile(file.toFile(), "rw");
  }

  /** Replaces a file at once, and syncs it. The caller keeps other writers of that file out. */
  static void replace(Path file, byte[] content) throws IOException {
    Path temporary = file.resolveSibling(file.getFileName() + TEMPORARY_SUFFIX);
    try (RandomAccessFile out = open(temporary)) {
      out.setLength(0);
      out.write(content);
      out.getFD().sync();
    }
    rename(temporary, file);
  }

  static void rename(Path from, Path to) throws IOException {
    Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
    syncFolderOf(to);
  }

  private static void syncFolderOf(Path file) throws IOException {
    // Windows cannot open a folder to sync it.
    if (isPosix(file)) {
      try (FileChannel folder = FileChannel.open(file.toAbsolutePath().getParent())) {
        folder.force(true);
      }
    }
  }

  private static boolean isPosix(Path path) {
    return path.getFileSystem().supportedFileAttributeViews().contains("posix");
  }
}
