#pragma once

// The attachment format of docs/attachments.md.

#include <span>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "envelope/types.h"
#include "smgate/v1/attachment.pb.h"
#include "smgate/v1/envelope.pb.h"

namespace smgate::envelope {

inline constexpr uint64_t kChunkBytes = 65'536;
inline constexpr uint64_t kMaxAttachmentBytes = uint64_t{2} << 30;
/// So many fit gRPC's default limit on a message.
inline constexpr uint32_t kMaxChunksPerCall = 48;

using Chunks = google::protobuf::RepeatedPtrField<v1::Chunk>;

/// An empty attachment has one chunk too.
constexpr uint32_t chunk_count(uint64_t size) {
  return static_cast<uint32_t>(std::max<uint64_t>(1, (size + kChunkBytes - 1) / kChunkBytes));
}

/// The length of a chunk before encryption. `index` is less than `chunk_count(size)`.
constexpr size_t chunk_bytes(uint64_t size, uint32_t index) {
  return std::min(kChunkBytes, size - index * kChunkBytes);
}

/// Checks the sizes of the parts.
Status check_attachment(const v1::Attachment& attachment);

/// What a chunk's digest covers before the ciphertext itself.
Bytes chunk_digest_prefix(ByteView id, uint32_t index, size_t ciphertext_bytes);

/// Encrypts and hashes a run of whole chunks, from `first` on, under the attachment's id, key and
/// size. The nonces are the indices, so never send two different plaintexts for one chunk.
Chunks seal_chunks(const engine::Engine& engine, const v1::Attachment& attachment, uint32_t first,
                   ByteView plaintext);

/// Checks the sizes and digests of a run of chunks, with no key. Fails with BAD_CHUNK.
Status check_chunks(const engine::Engine& engine, ByteView id, uint64_t size, uint32_t first,
                    const Chunks& chunks);

/// Runs `check_chunks` and decrypts. The caller still has to compare `attachment_digest`.
Result<Bytes> open_chunks(const engine::Engine& engine, const v1::Attachment& attachment,
                          uint32_t first, const Chunks& chunks);

/// `chunk_digests` is the digests of all the chunks, joined in order.
engine::Digest attachment_digest(const engine::Engine& engine, ByteView id, uint64_t size,
                                 ByteView chunk_digests);

/// A serialised Content.
Bytes pack_content(ByteView message, std::span<const v1::Attachment> attachments);

/// Splits a plaintext into the message, which it leaves in place, and the attachments that the
/// header announces. False, with nothing changed, if it does not hold exactly those.
bool unpack_content(const v1::Header& header, Bytes& plaintext,
                    std::vector<v1::Attachment>& attachments);

}  // namespace smgate::envelope
