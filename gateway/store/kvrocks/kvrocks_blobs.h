#pragma once

#include "gateway/store/kvrocks/groups.h"

namespace smgate::gateway::kvrocks {

/// Attachments in Kvrocks, bytes and all, so that they are replicated as mail is.
class KvrocksBlobs final : public BlobStore {
 public:
  explicit KvrocksBlobs(Groups& groups) : groups_(groups) {}

  Result<Blob> begin(TenantId tenant, const Blob& blob, const BlobQuota& quota, Time now) override;
  Result<Blob> find(TenantId tenant, const BlobId& id, MailboxId reader, Time now) const override;
  Result<uint64_t> append(TenantId tenant, const Blob& blob, uint64_t offset, ByteView bytes,
                          Time expires_at) override;
  Result<Bytes> read(TenantId tenant, const Blob& blob, uint64_t offset, size_t size,
                     bool audit) const override;
  Result<std::vector<Blob>> list(TenantId tenant, const std::optional<BlobId>& after,
                                 size_t count) const override;
  Result<SweptBlobs> sweep(TenantId tenant, const BlobSweep& rules) override;

 private:
  Groups& groups_;
  std::mutex mutex_;
  std::unordered_map<TenantId, Bytes> sweeps_;  ///< Where each unfinished one goes on from.
};

}  // namespace smgate::gateway::kvrocks
