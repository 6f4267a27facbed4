#pragma once

// How an attachment lies in its blob: each chunk's ciphertext and then its digest, end to end.
// This is part of the stored format.

#include "envelope/attachment.h"
#include "gateway/directory/tenant.h"

namespace smgate::gateway {

/// How long an attachment is kept after its last chunk, and after an archive has acknowledged it.
inline constexpr std::chrono::hours kAttachmentGrace{24};

inline constexpr uint64_t kChunkOverhead = engine::kGcmTagSize + engine::Digest::kSize;
inline constexpr uint64_t kChunkStride = envelope::kChunkBytes + kChunkOverhead;

constexpr uint64_t blob_size_for(uint64_t attachment_size) {
  return attachment_size + envelope::chunk_count(attachment_size) * kChunkOverhead;
}

/// How many chunks are in a blob's first `bytes`, which end where a chunk does.
constexpr uint32_t chunks_in(uint64_t bytes) {
  return static_cast<uint32_t>((bytes + kChunkStride - 1) / kChunkStride);
}

/// What the store calls an attachment whose id has the right size.
BlobId blob_id_of(const engine::Engine& engine, const Tenant& tenant, ByteView attachment_id);

/// Chunks of one attachment, in order.
struct ChunkRun {
  Bytes attachment_id;
  uint32_t first = 0;
  /// Each with a digest of the right size.
  const envelope::Chunks* chunks = nullptr;

  std::optional<uint32_t> first_broken{};  ///< The first whose digest does not match.
};

/// Checks all the runs' digests in one engine batch.
void check_runs(const engine::Engine& engine, std::span<ChunkRun* const> runs);

/// The bytes that a run takes in `blob`. Fails with BAD_CHUNK if a chunk does not fit its place.
Result<Bytes> join_chunks(const Blob& blob, const ChunkRun& run);

/// Reads up to `count` chunks, fewer only at the end of those that are stored. `first` is stored.
/// Blocks.
Result<envelope::Chunks> read_chunks(const BlobStore& store, TenantId tenant, const Blob& blob,
                                     uint32_t first, uint32_t count, bool audit);

/// Counts and logs a stored attachment as damaged. `what` ends the sentence.
void report_damage(const Context& context, const Tenant& tenant, const Blob& blob,
                   const std::string& what);

}  // namespace smgate::gateway
