#include "gateway/store/rocks/rocks_blobs.h"

#include "base/await.h"
#include "gateway/store/errors.h"

namespace smgate::gateway::rocks {
namespace {

/// Commits wait for a sweep, so one looks at only about this many blobs and holds.
constexpr size_t kLooksPerSweep = 1024;

Status check_room(const BlobIndex& index, const Blob& blob, const BlobQuota& quota,
                  uint64_t mail_bytes) {
  if (index.unfinished(blob.uploader) >= quota.unfinished) return too_many_unfinished_uploads();
  const uint64_t wanted = blob.size + BlobStore::kBytesPerBlob;
  if (index.unnamed_bytes() + wanted > quota.stored_bytes / 2) return too_many_unnamed_bytes();
  if (mail_bytes + index.reserved_bytes() + wanted <= quota.stored_bytes) return {};
  return no_room_for_attachment();
}

}  // namespace

Status RocksBlobs::load() {
  std::unordered_set<std::string> names;
  SMGATE_TRY(load_blobs(database_, catalogue_, [&](TenantId tenant, const Blob& blob) {
    names.insert(BlobFiles::name_of(tenant, blob));
  }));
  if (database_.options().read_only) return {};
  return files_.remove_all_but(names);
}

Status RocksBlobs::change(TenantId tenant, const std::function<Status(BlobPlan&)>& decide) {
  BlobPlan plan(tenant, catalogue_.of(tenant));
  const auto stage = [&](rocksdb::WriteBatch& writes) -> Status {
    SMGATE_TRY(decide(plan));
    plan.write_to(database_, writes);
    return {};
  };
  return await<Status>([&](const auto& done) {
    const auto finish = [&plan, done](const Status& status) {
      if (status) plan.apply();
      done(status);
    };
    commits_.append({tenant, stage, finish});
  });
}

Result<Blob> RocksBlobs::begin(TenantId tenant, const Blob& blob, const BlobQuota& quota,
                               Time now) {
  Blob begun{blob.id, blob.uploader, blob.size, blob.expires_at, blob.cover, random_id()};
  const auto decide = [&](BlobPlan& plan) -> Status {
    const BlobIndex::Entry* known = plan.index().find(blob.id);
    if (known == nullptr) {
      SMGATE_TRY(check_room(plan.index(), blob, quota, mail_.stored_bytes(tenant)));
      plan.change(begun);
      return {};
    }
    if (known->blob.uploader != blob.uploader || known->blob.size != blob.size) {
      return attachment_id_reused();
    }
    begun = known->blob;
    if (known->expired(now)) {
      begun.expires_at = blob.expires_at;
      plan.change(begun);
    }
    return {};
  };
  SMGATE_TRY(change(tenant, decide));
  return begun;
}

Result<Blob> RocksBlobs::find(TenantId tenant, const BlobId& id, MailboxId reader, Time now) const {
  TenantBlobs& blobs = catalogue_.of(tenant);
  const std::scoped_lock lock(blobs.mutex);
  const BlobIndex::Entry* entry = blobs.index.find_for(id, reader, now);
  if (entry == nullptr) return unknown_attachment();
  return entry->blob;
}

Result<Blob> RocksBlobs::refresh(TenantId tenant, const Blob& blob) const {
  TenantBlobs& blobs = catalogue_.of(tenant);
  const std::scoped_lock lock(blobs.mutex);
  const BlobIndex::Entry* entry = blobs.index.find(blob.id);
  if (entry == nullptr || entry->blob.serial != blob.serial) return unknown_attachment();
  return entry->blob;
}

Result<uint64_t> RocksBlobs::append(TenantId tenant, const Blob& blob, uint64_t offset,
                                    ByteView bytes, Time expires_at) {
  const std::scoped_lock lock(appending_[blob.serial % appending_.size()]);
  SMGATE_ASSIGN(const Blob current, refresh(tenant, blob));
  if (offset > current.stored) return chunks_leave_a_gap();
  const size_t repeated = std::min<uint64_t>(current.stored - offset, bytes.size());
  if (repeated > 0) {
    SMGATE_ASSIGN(const Bytes before, read(tenant, current, offset, repeated, false));
    if (before != bytes.chars().substr(0, repeated)) return chunk_differs();
  }
  if (repeated == bytes.size()) return current.stored;

  Result<uint64_t> stored = extend(tenant, current, bytes.subspan(repeated), expires_at);
  if (stored || refresh(tenant, blob)) return stored;
  // It was dropped meanwhile, perhaps before its file was made.
  SMGATE_TRY(files_.remove(BlobFiles::name_of(tenant, blob)));
  return unknown_attachment();
}

Result<uint64_t> RocksBlobs::extend(TenantId tenant, const Blob& blob, ByteView bytes,
                                    Time expires_at) {
  const uint64_t stored = blob.stored + bytes.size();
  SMGATE_TRY(files_.write(BlobFiles::name_of(tenant, blob), blob.stored, bytes));
  const auto decide = [&](BlobPlan& plan) -> Status {
    SMGATE_ASSIGN(Blob next, refresh(tenant, blob));
    next.stored = stored;
    next.expires_at = expires_at;
    plan.change(next);
    return {};
  };
  SMGATE_TRY(change(tenant, decide));
  return stored;
}

Result<Bytes> RocksBlobs::read(TenantId tenant, const Blob& blob, uint64_t offset, size_t size,
                               bool audit) const {
  Result<Bytes> bytes = files_.read(BlobFiles::name_of(tenant, blob), offset, size, audit);
  if (!bytes) SMGATE_TRY(refresh(tenant, blob));  // What has been dropped is not damaged.
  return bytes;
}

Result<std::vector<Blob>> RocksBlobs::list(TenantId tenant, const std::optional<BlobId>& after,
                                           size_t count) const {
  TenantBlobs& blobs = catalogue_.of(tenant);
  const std::scoped_lock lock(blobs.mutex);
  const BlobIndex::Entries& entries = blobs.index.entries();
  std::vector<Blob> page;
  for (auto at = after ? entries.upper_bound(*after) : entries.begin();
       at != entries.end() && page.size() < count; ++at) {
    page.push_back(at->second.blob);
  }
  return page;
}

Result<SweptBlobs> RocksBlobs::sweep(TenantId tenant, const BlobSweep& rules) {
  SweptBlobs result;
  std::vector<std::string> dropped;
  const auto decide = [&](BlobPlan& plan) {
    BlobId& from = catalogue_.of(tenant).sweep_from;
    const BlobIndex::Entries& entries = plan.index().entries();
    auto at = entries.lower_bound(from);
    for (size_t looks = 0; at != entries.end() && looks < kLooksPerSweep; ++at) {
      const BlobIndex::Entry& entry = at->second;
      looks += 1 + entry.holds.size();
      if (review(tenant, entry, rules, plan)) {
        dropped.push_back(BlobFiles::name_of(tenant, entry.blob));
      }
    }
    result.more = at != entries.end();
    from = result.more ? at->first : BlobId{};
    return Status();
  };
  SMGATE_TRY(change(tenant, decide));
  for (const std::string& name : dropped) SMGATE_TRY(files_.remove(name));
  result.dropped = dropped.size();
  return result;
}

Status RocksBlobs::forget(TenantId tenant) {
  TenantBlobs& blobs = catalogue_.of(tenant);
  std::unique_lock lock(blobs.mutex);
  const BlobIndex index = std::exchange(blobs.index, {});
  lock.unlock();
  for (const auto& [id, entry] : index.entries()) {
    SMGATE_TRY(files_.remove(BlobFiles::name_of(tenant, entry.blob)));
  }
  return {};
}

bool RocksBlobs::review(TenantId tenant, const BlobIndex::Entry& entry, const BlobSweep& rules,
                        BlobPlan& plan) const {
  const Blob& blob = entry.blob;
  if (entry.expired(rules.now) || (!blob.named && rules.is_gone(blob.uploader))) {
    plan.change(blob).dropped = true;
    return true;
  }
  for (const Sequence hold : entry.holds) {
    if (mail_.is_waiting(tenant, hold)) continue;
    BlobIndex::Change& next = plan.change(blob);
    next.released.push_back(hold);
    next.blob.expires_at = std::max(blob.expires_at, rules.released_until);
  }
  return false;
}

}  // namespace smgate::gateway::rocks
