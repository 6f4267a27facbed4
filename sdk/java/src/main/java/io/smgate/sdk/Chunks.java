package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Attachment;
import io.smgate.v1.Chunk;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The chunks of one attachment: "Format" in docs/attachments.md. */
final class Chunks {
  static final int ID_BYTES = 16;
  static final int PIECE_BYTES = 65_536;
  static final long MAX_SIZE = 2L << 30;

  private static final int MAX_NAME_BYTES = 1024;

  private final ByteString id;
  private final ByteString key;
  private final long size;
  private final ByteString associated;

  Chunks(Attachment attachment) {
    id = attachment.getId();
    key = attachment.getKey();
    size = attachment.getSize();
    associated = new Transcript("attachment").add(id).addU64(size).bytes();
  }

  static boolean isWellFormed(Attachment attachment) {
    return attachment.getId().size() == ID_BYTES
        && attachment.getKey().size() == Sm.KEY_BYTES
        && attachment.getDigest().size() == Sm.HASH_BYTES
        && attachment.getNameBytes().size() <= MAX_NAME_BYTES
        && Long.compareUnsigned(attachment.getSize(), MAX_SIZE) <= 0;
  }

  static void requireWellFormed(Attachment attachment) {
    Failure.BAD_REQUEST.unless(
        isWellFormed(attachment),
        "The attachment is not well formed. Use one from an upload or from a message.");
  }

  int count() {
    return (int) Math.max(1, (size + PIECE_BYTES - 1) / PIECE_BYTES);
  }

  Chunk encrypt(int index, ByteString piece) {
    ByteString ciphertext = Sm.encrypt(key, nonce(index), associated, piece);
    return Chunk.newBuilder()
        .setCiphertext(ciphertext)
        .setDigest(digest(index, ciphertext))
        .build();
  }

  /** Encrypts the file's piece at this index. */
  Chunk encrypt(int index, RandomAccessFile file) throws IOException {
    byte[] piece = new byte[pieceSize(index)];
    file.seek((long) index * PIECE_BYTES);
    file.readFully(piece);
    return encrypt(index, Sm.wrap(piece));
  }

  /** Gives the digests of the file's first pieces. */
  List<ByteString> digests(RandomAccessFile file, int pieces) throws IOException {
    List<ByteString> digests = new ArrayList<>();
    for (int index = 0; index < pieces; index++) {
      digests.add(encrypt(index, file).getDigest());
    }
    return digests;
  }

  /** Checks a chunk's size, digest and tag, and gives its piece. */
  ByteString decrypt(int index, Chunk chunk) {
    ByteString ciphertext = chunk.getCiphertext();
    boolean intact =
        index < count()
            && ciphertext.size() == pieceSize(index) + Sm.TAG_BYTES
            && Sm.same(chunk.getDigest(), digest(index, ciphertext));
    Optional<ByteString> piece =
        intact ? Sm.decrypt(key, nonce(index), associated, ciphertext) : Optional.empty();
    Failure.BAD_CHUNK.unless(
        piece.isPresent(), "Chunk " + index + " of the attachment is damaged or out of place.");
    return piece.get();
  }

  /** The attachment's digest, from those of all its chunks. */
  ByteString digest(List<ByteString> chunkDigests) {
    ByteString joined = ByteString.copyFrom(chunkDigests);
    return new Transcript("chunks").add(id).addU64(size).add(joined).hash();
  }

  private ByteString digest(int index, ByteString ciphertext) {
    return new Transcript("chunk").add(id).addU32(index).add(ciphertext).hash();
  }

  private int pieceSize(int index) {
    return (int) Math.min(PIECE_BYTES, size - (long) index * PIECE_BYTES);
  }

  private static byte[] nonce(int index) {
    return ByteBuffer.allocate(Sm.NONCE_BYTES).putLong(0).putInt(index).array();
  }
}
