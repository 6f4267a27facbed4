#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "gateway/store/blob_store.h"

namespace smgate::gateway::rocks {

/// All that is known of one tenant's blobs but their bytes, in memory. Start-up rebuilds it. Not
/// thread-safe.
class BlobIndex {
 public:
  struct Entry {
    Blob blob;
    std::vector<MailboxId> readers;  ///< Sorted. The uploader need not be among them.
    std::vector<Sequence> holds;     ///< Archives' copies that were waiting at the last sweep.

    bool expired(Time now) const { return blob.expires_at <= now && holds.empty(); }
    bool is_for(MailboxId reader) const;
  };
  using Entries = std::map<BlobId, Entry>;

  /// One blob's next state.
  struct Change {
    Blob blob;
    std::vector<MailboxId> new_readers;  ///< Sorted.
    std::vector<Sequence> new_holds;
    std::vector<Sequence> released;  ///< Sorted.
    bool dropped = false;
  };

  const Entries& entries() const { return entries_; }
  /// Null if there is none.
  const Entry* find(const BlobId& id) const;
  /// Null if there is none, it has expired, or it is not for `reader`.
  const Entry* find_for(const BlobId& id, MailboxId reader, Time now) const;

  /// What the blobs count against the quota, whole or not.
  uint64_t reserved_bytes() const { return reserved_bytes_; }
  /// The part of that which no letter names.
  uint64_t unnamed_bytes() const { return unnamed_bytes_; }
  uint32_t unfinished(MailboxId uploader) const;

  void apply(const Change& change);

 private:
  void count(const Entry& entry);
  void discount(const Entry& entry);

  Entries entries_;
  uint64_t reserved_bytes_ = 0;
  uint64_t unnamed_bytes_ = 0;
  std::unordered_map<MailboxId, uint32_t> unfinished_;  ///< Only uploaders that have any.
};

struct TenantBlobs {
  /// Only the commit thread changes `index`, so it alone may read it without this.
  mutable std::mutex mutex;
  BlobIndex index;
  BlobId sweep_from{};  ///< The commit thread's.
};

/// Every tenant's blobs, which mail commits consult and change too. Thread-safe.
class BlobCatalogue {
 public:
  TenantBlobs& of(TenantId tenant) {
    const std::scoped_lock lock(mutex_);
    return tenants_[tenant];
  }

  /// What they all count against their quotas.
  uint64_t total_bytes() const {
    uint64_t bytes = 0;
    const std::scoped_lock lock(mutex_);
    for (const auto& [tenant, blobs] : tenants_) {
      const std::scoped_lock index_lock(blobs.mutex);
      bytes += blobs.index.reserved_bytes();
    }
    return bytes;
  }

 private:
  mutable std::mutex mutex_;  ///< Guards the map, but not its values.
  std::unordered_map<TenantId, TenantBlobs> tenants_;
};

}  // namespace smgate::gateway::rocks
