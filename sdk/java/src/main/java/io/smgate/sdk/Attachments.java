package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.grpc.MethodDescriptor;
import io.smgate.v1.Address;
import io.smgate.v1.Attachment;
import io.smgate.v1.AttachmentServiceGrpc;
import io.smgate.v1.BeginUploadRequest;
import io.smgate.v1.Chunk;
import io.smgate.v1.GetChunksRequest;
import io.smgate.v1.PutChunksRequest;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Uploads and downloads files of up to 2 GiB, encrypted as docs/attachments.md specifies. A
 * transfer holds a few MiB whatever the size, and outlasts outages within its patience.
 * Thread-safe.
 */
public final class Attachments {
  private static final int CHUNKS_PER_CALL = 16;
  private static final int BYTES_PER_CALL = CHUNKS_PER_CALL * Chunks.PIECE_BYTES;

  private final Link link;
  private final Address device;

  Attachments(Link link, Address device) {
    this.link = link;
    this.device = device;
  }

  /**
   * Draws an id and a key for a file and hashes it, with no connection. Store the result as a
   * secret, and {@link #upload(Path, Attachment)} can resume even after a crash.
   */
  public static Attachment prepare(Path file) {
    try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
      Attachment blank = draw(file, in.length());
      Chunks chunks = new Chunks(blank);
      return blank.toBuilder().setDigest(chunks.digest(chunks.digests(in, chunks.count()))).build();
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    }
  }

  /** Uploads a file, and returns what {@link Outgoing.Builder#attach} takes. */
  public Attachment upload(Path file) {
    try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
      Attachment blank = draw(file, in.length());
      Chunks chunks = new Chunks(blank);
      List<ByteString> digests = chunks.digests(in, chunks.count());
      put(in, blank, digests);
      return blank.toBuilder().setDigest(chunks.digest(digests)).build();
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    }
  }

  /**
   * Uploads whatever the gateway lacks of a file that {@link #prepare} has described. If the file
   * has changed since, it fails with {@code FILE_CHANGED} and sends nothing.
   */
  public void upload(Path file, Attachment prepared) {
    Chunks.requireWellFormed(prepared);
    try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
      requireUnchanged(in.length() == prepared.getSize());
      Chunks chunks = new Chunks(prepared);
      List<ByteString> digests = chunks.digests(in, chunks.count());
      requireUnchanged(Sm.same(chunks.digest(digests), prepared.getDigest()));
      put(in, prepared, digests);
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    }
  }

  /**
   * Downloads an attachment to a file that only its owner can read, replacing any that is there.
   * Until all of it has been checked it is kept in a hidden file beside the target, from which the
   * same call resumes after a failure. Calls for the same attachment and target take turns. Never
   * make the target of the attachment's name unchecked.
   */
  public void download(Attachment attachment, Path target) {
    Chunks.requireWellFormed(attachment);
    Path partial = partialFile(attachment, target);
    Path lock = partial.resolveSibling(partial.getFileName() + ".lock");
    try {
      LockFile.hold(lock, () -> downloadAlone(attachment, partial, target));
    } catch (IOException e) {
      throw Failure.ofFile(target, e);
    }
  }

  private void downloadAlone(Attachment attachment, Path partial, Path target) throws IOException {
    boolean whole;
    try (RandomAccessFile out = PrivateFiles.open(partial)) {
      // What an earlier attempt left may be damaged, as by a crash before it reached the disk.
      boolean resumed = out.length() > 0;
      whole = fetch(attachment, out, out.length()) || resumed && fetch(attachment, out, 0);
      out.getFD().sync();
    } catch (SmgateException e) {
      if (Files.size(partial) == 0) {
        Files.delete(partial);
      }
      throw e;
    }
    if (!whole) {
      Files.delete(partial);
      throw Failure.BAD_CHUNK.because("The stored file is not the one that the sender attached.");
    }
    PrivateFiles.rename(partial, target);
  }

  static Path partialFile(Attachment attachment, Path target) {
    String name = String.valueOf(target.getFileName());
    ByteString hash = new Transcript("partial").add(attachment.getId()).add(name).hash();
    return target.resolveSibling(".smgate-" + Sm.hex(hash.substring(0, 16)) + ".part");
  }

  private static Attachment draw(Path file, long size) {
    Failure.TOO_LARGE.unless(size <= Chunks.MAX_SIZE, file + " is over 2 GiB. Split it.");
    return Attachment.newBuilder()
        .setId(Sm.random(Sm.RANDOM, Chunks.ID_BYTES))
        .setKey(Sm.random(Sm.RANDOM, Sm.KEY_BYTES))
        .setSize(size)
        .setName(file.getFileName().toString())
        .build();
  }

  private void put(RandomAccessFile in, Attachment attachment, List<ByteString> digests)
      throws IOException {
    Chunks chunks = new Chunks(attachment);
    BeginUploadRequest begin =
        BeginUploadRequest.newBuilder()
            .setUploader(device)
            .setId(attachment.getId())
            .setSize(attachment.getSize())
            .build();
    int next = link.call(AttachmentServiceGrpc.getBeginUploadMethod(), begin).getNextChunk();
    Failure.BAD_ANSWER.unless(next >= 0, "The gateway asked for a chunk that does not exist.");
    while (next < chunks.count()) {
      PutChunksRequest.Builder batch =
          PutChunksRequest.newBuilder()
              .setUploader(device)
              .setId(attachment.getId())
              .setFirstChunk(next);
      int end = Math.min(next + CHUNKS_PER_CALL, chunks.count());
      requireUnchanged(in.length() == attachment.getSize());
      for (int index = next; index < end; index++) {
        Chunk chunk = chunks.encrypt(index, in);
        // The nonces are fixed: a second ciphertext for one index must never leave.
        requireUnchanged(Sm.same(chunk.getDigest(), digests.get(index)));
        batch.addChunks(chunk);
      }
      next = transfer(AttachmentServiceGrpc.getPutChunksMethod(), batch.build()).getNextChunk();
      Failure.BAD_ANSWER.unless(next >= end, "The gateway did not keep the chunks that it took.");
    }
  }

  /** Completes the file from its first {@code usable} bytes. Tells whether it is the sender's. */
  private boolean fetch(Attachment attachment, RandomAccessFile out, long usable)
      throws IOException {
    Chunks chunks = new Chunks(attachment);
    int kept = (int) (Math.min(usable, attachment.getSize()) / Chunks.PIECE_BYTES);
    List<ByteString> digests = chunks.digests(out, kept);
    out.setLength((long) kept * Chunks.PIECE_BYTES);
    out.seek(out.length());
    while (digests.size() < chunks.count()) {
      GetChunksRequest request =
          GetChunksRequest.newBuilder()
              .setReader(device)
              .setId(attachment.getId())
              .setFirstChunk(digests.size())
              .setMaxChunks(CHUNKS_PER_CALL)
              .build();
      List<Chunk> batch =
          transfer(AttachmentServiceGrpc.getGetChunksMethod(), request).getChunksList();
      Failure.BAD_CHUNK.unless(!batch.isEmpty(), "The stored attachment is cut short.");
      for (Chunk chunk : batch) {
        out.write(chunks.decrypt(digests.size(), chunk).toByteArray());
        digests.add(chunk.getDigest());
      }
    }
    return Sm.same(chunks.digest(digests), attachment.getDigest());
  }

  private <Q, R> R transfer(MethodDescriptor<Q, R> method, Q request) {
    return link.retry(() -> link.callOnce(method, request, BYTES_PER_CALL));
  }

  private static void requireUnchanged(boolean condition) {
    Failure.FILE_CHANGED.unless(
        condition, "The file changed during its upload. Upload it afresh, under a new key.");
  }
}
