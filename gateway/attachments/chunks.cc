#include "gateway/attachments/chunks.h"

#include "base/byte_io.h"
#include "base/encoding.h"

namespace smgate::gateway {

BlobId blob_id_of(const engine::Engine& engine, const Tenant& tenant, ByteView attachment_id) {
  // 16 bytes, where all else under this key has more, so the one can never be taken for the other.
  return BlobId::prefix_of(engine.mac(tenant.keys().letters.expose(), attachment_id).expose());
}

void check_runs(const engine::Engine& engine, std::span<ChunkRun* const> runs) {
  std::deque<Bytes> prefixes;
  std::vector<engine::IntegrityJob> jobs;
  for (const ChunkRun* run : runs) {
    uint32_t index = run->first;
    for (const v1::Chunk& chunk : *run->chunks) {
      prefixes.push_back(
          envelope::chunk_digest_prefix(run->attachment_id, index++, chunk.ciphertext().size()));
      jobs.push_back(
          {{prefixes.back(), chunk.ciphertext()}, engine::Digest::prefix_of(chunk.digest())});
    }
  }
  engine.check(jobs);

  auto job = jobs.begin();
  for (ChunkRun* run : runs) {
    const auto begin = std::exchange(job, job + run->chunks->size());
    const auto broken = std::ranges::find(begin, job, false, &engine::IntegrityJob::intact);
    if (broken != job) run->first_broken = run->first + static_cast<uint32_t>(broken - begin);
  }
}

Result<Bytes> join_chunks(const Blob& blob, const ChunkRun& run) {
  ByteWriter joined(static_cast<size_t>(run.chunks->size()) * kChunkStride);
  uint64_t index = run.first;
  for (const v1::Chunk& chunk : *run.chunks) {
    const auto misfit = [&](const std::string& problem) {
      return reason::kBadChunk("Chunk " + std::to_string(index) + " " + problem + ".");
    };
    if (index >= chunks_in(blob.size)) return misfit("is past the end of the attachment");
    const uint64_t expected =
        std::min(kChunkStride, blob.size - index * kChunkStride) - engine::Digest::kSize;
    if (chunk.ciphertext().size() != expected) {
      return misfit("needs " + std::to_string(expected) + " bytes of ciphertext");
    }
    joined.raw(chunk.ciphertext()).raw(chunk.digest());
    ++index;
  }
  return joined.take();
}

Result<envelope::Chunks> read_chunks(const BlobStore& store, TenantId tenant, const Blob& blob,
                                     uint32_t first, uint32_t count, bool audit) {
  const uint64_t offset = first * kChunkStride;
  const uint64_t size = std::min(count * kChunkStride, blob.stored - offset);
  SMGATE_ASSIGN(const Bytes joined, store.read(tenant, blob, offset, size, audit));
  envelope::Chunks chunks;
  for (size_t at = 0; at < joined.size(); at += kChunkStride) {
    const std::string_view stored = std::string_view(joined).substr(at, kChunkStride);
    const size_t split = stored.size() - engine::Digest::kSize;
    v1::Chunk& chunk = *chunks.Add();
    chunk.set_ciphertext(Bytes(stored.substr(0, split)));
    chunk.set_digest(Bytes(stored.substr(split)));
  }
  return chunks;
}

void report_damage(const Context& context, const Tenant& tenant, const Blob& blob,
                   const std::string& what) {
  context.counters.fault("damaged_attachment", "Attachment " +
                                                   to_hex(ByteWriter().u64(blob.serial).view()) +
                                                   " of tenant \"" + tenant.name() +
                                                   "\" is damaged in the store: " + what);
}

}  // namespace smgate::gateway
