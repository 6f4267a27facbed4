#include "envelope/attachment.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/fields.h"

namespace smgate::envelope {
namespace {

using namespace std::literals;

constexpr size_t kMaxAttachmentNameBytes = 1024;
/// The most attachments fill 385.
constexpr size_t kMaxContentFields = 1024;

Bytes item_of(uint64_t number) { return ByteWriter().u64(number).take(); }

/// The SM4-GCM jobs of a run of chunks, with all that they borrow.
class ChunkCiphers {
 public:
  ChunkCiphers(const v1::Attachment& attachment, uint32_t first, size_t count)
      : key_(engine::Sm4Key::prefix_of(attachment.key())),
        associated_(ByteWriter()
                        .field("smgate/v1/attachment"sv)
                        .field(attachment.id())
                        .field(item_of(attachment.size()))
                        .take()) {
    for (uint32_t i = 0; i < count; ++i) nonces_.u64(0).u32(first + i);
  }

  void add(ByteView input, MutableByteView output) {
    const ByteView nonce =
        nonces_.view().subspan(jobs_.size() * engine::kGcmNonceSize, engine::kGcmNonceSize);
    jobs_.push_back({&key_, nonce, associated_, input, output});
  }

  std::span<engine::GcmJob> jobs() { return jobs_; }

 private:
  engine::Sm4Key key_;
  Bytes associated_;
  ByteWriter nonces_;
  std::vector<engine::GcmJob> jobs_;
};

Error bad_chunk(uint64_t index, const std::string& problem) {
  return reason::kBadChunk("Chunk " + std::to_string(index) + " " + problem + ".");
}

}  // namespace

Status check_attachment(const v1::Attachment& attachment) {
  if (attachment.id().size() != AttachmentId::kSize ||
      attachment.key().size() != engine::Sm4Key::kSize ||
      attachment.digest().size() != engine::Digest::kSize) {
    return reason::kBadRequest(
        "An attachment needs an id and a key of 16 bytes, and a digest of 32.");
  }
  if (attachment.size() > kMaxAttachmentBytes ||
      attachment.name().size() > kMaxAttachmentNameBytes) {
    return reason::kTooLarge("An attachment may have at most 2 GiB, and its name 1,024 bytes.");
  }
  return {};
}

Bytes chunk_digest_prefix(ByteView id, uint32_t index, size_t ciphertext_bytes) {
  return ByteWriter()
      .field("smgate/v1/chunk"sv)
      .field(id)
      .field(ByteWriter().u32(index).view())
      .u32(static_cast<uint32_t>(ciphertext_bytes))
      .take();
}

Chunks seal_chunks(const engine::Engine& engine, const v1::Attachment& attachment, uint32_t first,
                   ByteView plaintext) {
  const uint32_t count = chunk_count(plaintext.size());
  Chunks chunks;
  ChunkCiphers ciphers(attachment, first, count);
  std::vector<Bytes> prefixes(count);
  std::vector<engine::DigestJob> digests(count);
  for (uint32_t i = 0; i < count; ++i) {
    const ByteView piece = plaintext.subspan(i * kChunkBytes, chunk_bytes(plaintext.size(), i));
    Bytes& ciphertext = *chunks.Add()->mutable_ciphertext();
    ciphertext.resize(piece.size() + engine::kGcmTagSize);
    ciphers.add(piece, writable(ciphertext));
    prefixes[i] = chunk_digest_prefix(attachment.id(), first + i, ciphertext.size());
    digests[i].message = {prefixes[i], ciphertext};
  }
  engine.seal(ciphers.jobs());
  engine.digest(digests);
  auto digest = digests.begin();
  for (v1::Chunk& chunk : chunks) chunk.set_digest((digest++)->digest.copy());
  return chunks;
}

Status check_chunks(const engine::Engine& engine, ByteView id, uint64_t size, uint32_t first,
                    const Chunks& chunks) {
  std::vector<Bytes> prefixes;
  prefixes.reserve(static_cast<size_t>(chunks.size()));
  std::vector<engine::IntegrityJob> jobs;
  for (const v1::Chunk& chunk : chunks) {
    if (first + jobs.size() >= chunk_count(size)) {
      return bad_chunk(first + jobs.size(), "is past the end of the attachment");
    }
    const auto index = static_cast<uint32_t>(first + jobs.size());
    const size_t expected = chunk_bytes(size, index) + engine::kGcmTagSize;
    if (chunk.ciphertext().size() != expected || chunk.digest().size() != engine::Digest::kSize) {
      return bad_chunk(
          index, "needs " + std::to_string(expected) + " bytes of ciphertext and a digest of 32");
    }
    prefixes.push_back(chunk_digest_prefix(id, index, expected));
    jobs.push_back(
        {{prefixes.back(), chunk.ciphertext()}, engine::Digest::prefix_of(chunk.digest())});
  }
  engine.check(jobs);
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (!jobs[i].intact) return bad_chunk(first + i, "has changed, or belongs in another place");
  }
  return {};
}

Result<Bytes> open_chunks(const engine::Engine& engine, const v1::Attachment& attachment,
                          uint32_t first, const Chunks& chunks) {
  SMGATE_TRY(check_attachment(attachment));
  SMGATE_TRY(check_chunks(engine, attachment.id(), attachment.size(), first, chunks));
  const auto count = static_cast<size_t>(chunks.size());
  Bytes plaintext(count * kChunkBytes, '\0');
  ChunkCiphers ciphers(attachment, first, count);
  size_t size = 0;
  for (const v1::Chunk& chunk : chunks) {
    const size_t bytes = chunk.ciphertext().size() - engine::kGcmTagSize;
    ciphers.add(chunk.ciphertext(), writable(plaintext).subspan(size, bytes));
    size += bytes;
  }
  engine.open(ciphers.jobs());
  for (size_t i = 0; i < count; ++i) {
    if (ciphers.jobs()[i].outcome == engine::Outcome::kOk) continue;
    wipe(plaintext);
    return bad_chunk(first + i, "does not decrypt as that chunk of this attachment");
  }
  plaintext.resize(size);
  return plaintext;
}

engine::Digest attachment_digest(const engine::Engine& engine, ByteView id, uint64_t size,
                                 ByteView chunk_digests) {
  return engine.digest(ByteWriter()
                           .field("smgate/v1/chunks"sv)
                           .field(id)
                           .field(item_of(size))
                           .field(chunk_digests)
                           .view());
}

Bytes pack_content(ByteView message, std::span<const v1::Attachment> attachments) {
  v1::Content content;
  content.set_message(message.copy());
  for (const v1::Attachment& attachment : attachments) *content.add_attachments() = attachment;
  Bytes packed = content.SerializeAsString();
  wipe(*content.mutable_message());
  for (v1::Attachment& attachment : *content.mutable_attachments()) wipe(*attachment.mutable_key());
  return packed;
}

bool unpack_content(const v1::Header& header, Bytes& plaintext,
                    std::vector<v1::Attachment>& attachments) {
  if (header.attachment_ids().empty()) return true;
  if (has_more_fields(plaintext, *v1::Content::descriptor(), kMaxContentFields)) return false;
  v1::Content content;
  const auto is_announced = [](const v1::Attachment& attachment, const Bytes& id) {
    return attachment.id() == id && check_attachment(attachment).ok();
  };
  if (!content.ParseFromString(plaintext) ||
      !std::equal(content.attachments().begin(), content.attachments().end(),
                  header.attachment_ids().begin(), header.attachment_ids().end(), is_announced)) {
    return false;
  }
  wipe(plaintext);
  plaintext = std::move(*content.mutable_message());
  for (v1::Attachment& attachment : *content.mutable_attachments()) {
    attachments.push_back(std::move(attachment));
  }
  return true;
}

}  // namespace smgate::envelope
