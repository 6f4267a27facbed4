#include "gateway/store/kvrocks/kvrocks_blobs.h"

#include "gateway/store/errors.h"
#include "gateway/store/kvrocks/reading.h"

namespace smgate::gateway::kvrocks {
namespace {

/// Commits wait for a sweep, so one looks at only this many blobs.
constexpr size_t kBlobsPerSweep = 256;

/// As BLOB in lua/blobs.lua.
struct StoredBlob {
  Blob blob;
  bool held = false;

  bool has_expired(Time now) const { return !held && blob.expires_at <= now; }

  static Result<StoredBlob> decode(const BlobId& id, ByteView facts) {
    ByteReader reader(facts);
    StoredBlob stored{{.id = id}};
    stored.blob.serial = reader.u64();
    stored.blob.uploader = MailboxId{reader.u64()};
    stored.blob.size = reader.u64();
    stored.blob.stored = reader.u64();
    stored.blob.expires_at = decode_time(reader.u64());
    stored.blob.named = reader.u8() != 0;
    reader.u64();  // Its readers.
    stored.held = reader.u64() != 0;
    stored.blob.cover = reader.rest().copy();
    if (!reader.ok()) return damaged("list of attachments");
    return stored;
  }
};

Bytes content_key(TenantId tenant, const Blob& blob) {
  return key::of(tenant, "blob:" + u64(blob.serial));
}

Result<StoredBlob> look_up(Reading& reading, TenantId tenant, const BlobId& id) {
  SMGATE_ASSIGN(const Reply facts, reading.ask({"HGET", key::of(tenant, "blobs"), id.copy()}));
  if (facts.is_nil()) return unknown_attachment();
  return StoredBlob::decode(id, facts.text);
}

}  // namespace

Result<Blob> KvrocksBlobs::begin(TenantId tenant, const Blob& blob, const BlobQuota& quota,
                                 Time now) {
  ByteWriter writer;
  writer.raw(blob.id).u64(random_id()).u64(number_of(blob.uploader)).u64(blob.size);
  writer.u64(encode_time(blob.expires_at)).field(blob.cover);
  writer.u64(quota.stored_bytes).u32(quota.unfinished).u64(encode_time(now));
  SMGATE_ASSIGN(const Outcome outcome, groups_.run({"begin_blob", tenant, {writer.take()}}));
  SMGATE_ASSIGN(StoredBlob stored, StoredBlob::decode(blob.id, outcome.answer.text));
  return std::move(stored.blob);
}

Result<Blob> KvrocksBlobs::find(TenantId tenant, const BlobId& id, MailboxId reader,
                                Time now) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  SMGATE_ASSIGN(StoredBlob stored, look_up(reading, tenant, id));
  if (stored.has_expired(now)) return unknown_attachment();
  if (reader != stored.blob.uploader) {
    const Command query{"HGET", content_key(tenant, stored.blob), "r" + u64(number_of(reader))};
    SMGATE_ASSIGN(const Reply allowed, reading.ask(query));
    if (allowed.is_nil()) return unknown_attachment();
  }
  SMGATE_TRY(reading.confirm());
  return std::move(stored.blob);
}

Result<uint64_t> KvrocksBlobs::append(TenantId tenant, const Blob& blob, uint64_t offset,
                                      ByteView bytes, Time expires_at) {
  while (true) {
    ByteWriter place;
    place.raw(blob.id).u64(blob.serial).u64(offset).u64(encode_time(expires_at));
    Job job{"extend_blob", tenant, {place.take()}};
    job.arguments.push_back(bytes.copy());
    SMGATE_ASSIGN(const Outcome outcome, groups_.run(std::move(job)));
    const uint64_t stored = number_in(outcome.answer.text);
    if (stored == offset) return offset + bytes.size();
    if (stored < offset) return chunks_leave_a_gap();

    // Bytes that are stored never change, so they can be compared here.
    const size_t repeated = std::min<uint64_t>(stored - offset, bytes.size());
    SMGATE_ASSIGN(const Bytes before, read(tenant, blob, offset, repeated, false));
    if (before != bytes.chars().substr(0, repeated)) return chunk_differs();
    if (repeated == bytes.size()) return stored;
    offset = stored;
    bytes = bytes.subspan(repeated);
  }
}

// Each append is a segment, under the offset at which it ends.
Result<Bytes> KvrocksBlobs::read(TenantId tenant, const Blob& blob, uint64_t offset, size_t size,
                                 bool /*audit*/) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  const uint64_t end = offset + size;
  Bytes bytes;
  bytes.reserve(size);
  const auto take = [&](const Bytes& to, size_t limit) -> Status {
    const Bytes from = "(d" + u64(offset + bytes.size());
    SMGATE_ASSIGN(const Reply found,
                  reading.ask(range(content_key(tenant, blob), from, to, limit)));
    for (size_t i = 0; i < found.items.size(); i += 2) {
      const Bytes& segment = found[i + 1].text;
      const uint64_t wanted = number_in(found[i].text.substr(1)) - (offset + bytes.size());
      if (wanted > segment.size()) break;
      bytes.append(segment, segment.size() - wanted, size - bytes.size());
    }
    return {};
  };
  if (size > 0) SMGATE_TRY(take("[d" + u64(end), size));
  if (bytes.size() < size) SMGATE_TRY(take("(e", 1));
  if (bytes.size() == size) return bytes;

  SMGATE_ASSIGN(const StoredBlob now, look_up(reading, tenant, blob.id));
  return now.blob.serial == blob.serial ? damaged("attachment") : unknown_attachment();
}

Result<std::vector<Blob>> KvrocksBlobs::list(TenantId tenant, const std::optional<BlobId>& after,
                                             size_t count) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  const Command query = range(key::of(tenant, "blobs"), after ? "(" + after->copy() : "-", "+",
                              std::min<size_t>(count, INT32_MAX));
  SMGATE_ASSIGN(const Reply page, reading.ask(query));
  std::vector<Blob> blobs;
  for (size_t i = 0; i < page.items.size(); i += 2) {
    const auto id = ByteReader(page[i].text).fixed<BlobId>();
    SMGATE_ASSIGN(StoredBlob stored, StoredBlob::decode(id, page[i + 1].text));
    blobs.push_back(std::move(stored.blob));
  }
  if (!blobs.empty()) SMGATE_TRY(reading.confirm());
  return blobs;
}

Result<SweptBlobs> KvrocksBlobs::sweep(TenantId tenant, const BlobSweep& rules) {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  std::unique_lock lock(mutex_);
  const auto unfinished = sweeps_.extract(tenant);
  lock.unlock();

  Reading reading(*group);
  const Bytes to = "(" + u64(encode_time(rules.now) + 1);
  SMGATE_ASSIGN(const Reply due,
                reading.ask(range(key::of(tenant, "due"), unfinished ? unfinished.mapped() : "-",
                                  to, kBlobsPerSweep)));
  if (due.items.empty()) return SweptBlobs{};
  Command query{"HMGET", key::of(tenant, "blobs")};
  for (size_t i = 0; i < due.items.size(); i += 2) {
    ByteReader entry(due[i].text);
    entry.u64();
    query.push_back(entry.rest().copy());
  }
  SMGATE_ASSIGN(const Reply facts, reading.ask(query));

  ByteWriter picked;
  uint32_t count = 0;
  for (size_t i = 0; i < facts.items.size(); ++i) {
    if (facts[i].is_nil()) continue;
    const auto id = ByteReader(query[i + 2]).fixed<BlobId>();
    SMGATE_ASSIGN(const StoredBlob stored, StoredBlob::decode(id, facts[i].text));
    const bool orphaned = !stored.blob.named && rules.is_gone(stored.blob.uploader);
    if (!orphaned && !stored.held && !stored.has_expired(rules.now)) continue;
    picked.raw(id).u64(stored.blob.serial).u8(orphaned ? 1 : 0);
    ++count;
  }
  SweptBlobs swept{.more = due.items.size() == 2 * kBlobsPerSweep};
  if (count > 0) {
    ByteWriter writer;
    writer.u64(encode_time(rules.now)).u64(encode_time(rules.released_until));
    writer.u32(count).raw(picked.view());
    SMGATE_ASSIGN(const Outcome outcome, groups_.run({"sweep_blobs", tenant, {writer.take()}}));
    swept.dropped = static_cast<size_t>(outcome.answer.number);
  }
  lock.lock();
  if (swept.more) sweeps_[tenant] = "(" + due[due.items.size() - 2].text;
  return swept;
}

}  // namespace smgate::gateway::kvrocks
