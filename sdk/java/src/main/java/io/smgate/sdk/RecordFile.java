package io.smgate.sdk;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A list of byte strings on disk: a magic line, the format's version, each item with its length
 * before it, and SM3 of all that.
 */
final class RecordFile {
  private static final ByteString MAGIC = ByteString.copyFromUtf8("smgate/java\n");
  private static final int FORMAT = 1;
  private static final int ITEMS_AT = MAGIC.size() + Integer.BYTES;

  /** Makes a value of a file's items. */
  interface Parser<T> {
    T parse(List<ByteString> items) throws InvalidProtocolBufferException;
  }

  private RecordFile() {}

  static void write(Path file, List<ByteString> items) {
    ByteString content = MAGIC.concat(Transcript.u32(FORMAT));
    for (ByteString item : items) {
      content = content.concat(Transcript.u32(item.size())).concat(item);
    }
    try {
      PrivateFiles.replace(file, content.concat(Sm.sm3(content)).toByteArray());
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    }
  }

  /** Empty if there is no such file. */
  static <T> Optional<T> read(Path file, Parser<T> parser) {
    try {
      return Optional.of(parser.parse(items(file, Sm.wrap(Files.readAllBytes(file)))));
    } catch (NoSuchFileException e) {
      return Optional.empty();
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    }
  }

  private static List<ByteString> items(Path file, ByteString content) {
    int end = content.size() - Sm.HASH_BYTES;
    Failure.BAD_DEVICE_FOLDER.unless(
        end >= ITEMS_AT && content.startsWith(MAGIC),
        file + " is damaged, or was not written by the Java SDK.");
    Failure.BAD_DEVICE_FOLDER.unless(
        intAt(content, MAGIC.size()) == FORMAT, file + " has a newer format. Upgrade the SDK.");
    Failure.BAD_DEVICE_FOLDER.unless(
        Sm.same(content.substring(end), Sm.sm3(content.substring(0, end))),
        file + " is damaged. Restore it, or enrol a new device.");
    List<ByteString> items = new ArrayList<>();
    int offset = ITEMS_AT;
    while (offset < end) {
      int start = offset + Integer.BYTES;
      offset = start + intAt(content, offset);
      items.add(content.substring(start, offset));
    }
    return items;
  }

  private static int intAt(ByteString content, int offset) {
    return content.substring(offset, offset + Integer.BYTES).asReadOnlyByteBuffer().getInt();
  }
}
