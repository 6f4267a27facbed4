#pragma once

#include "gateway/store/rocks/blob_files.h"
#include "gateway/store/rocks/rocks_mail.h"

namespace smgate::gateway::rocks {

/// Blobs as files, with what is known of them in RocksDB and in memory. Bytes are synced before
/// RocksDB counts them, and a file is removed only after RocksDB has forgotten it.
class RocksBlobs final : public BlobStore {
 public:
  RocksBlobs(const RocksOptions& options, Database& database, GroupCommit& commits,
             BlobCatalogue& catalogue, const RocksMail& mail)
      : files_(options),
        database_(database),
        commits_(commits),
        catalogue_(catalogue),
        mail_(mail) {}

  /// Fills the catalogue, and removes the files that are not in it. Call it first.
  Status load();

  Result<Blob> begin(TenantId tenant, const Blob& blob, const BlobQuota& quota, Time now) override;
  Result<Blob> find(TenantId tenant, const BlobId& id, MailboxId reader, Time now) const override;
  Result<uint64_t> append(TenantId tenant, const Blob& blob, uint64_t offset, ByteView bytes,
                          Time expires_at) override;
  Result<Bytes> read(TenantId tenant, const Blob& blob, uint64_t offset, size_t size,
                     bool audit) const override;
  Result<std::vector<Blob>> list(TenantId tenant, const std::optional<BlobId>& after,
                                 size_t count) const override;
  Result<SweptBlobs> sweep(TenantId tenant, const BlobSweep& rules) override;

  const BlobFiles& files() const { return files_; }

  /// Empties the index, and removes the files, of a tenant that has been erased and retired.
  Status forget(TenantId tenant);

 private:
  /// Has the commit thread decide on a plan, write it, and apply it, and waits for that.
  Status change(TenantId tenant, const std::function<Status(BlobPlan&)>& decide);

  /// The blob as it is now. Fails with UNKNOWN_ATTACHMENT if it has been dropped.
  Result<Blob> refresh(TenantId tenant, const Blob& blob) const;
  Result<uint64_t> extend(TenantId tenant, const Blob& blob, ByteView bytes, Time expires_at);
  /// True if it drops the blob.
  bool review(TenantId tenant, const BlobIndex::Entry& entry, const BlobSweep& rules,
              BlobPlan& plan) const;

  const BlobFiles files_;
  Database& database_;
  GroupCommit& commits_;
  BlobCatalogue& catalogue_;
  const RocksMail& mail_;
  std::array<std::mutex, 61> appending_;  ///< Whoever appends holds the one for the blob's serial.
};

}  // namespace smgate::gateway::rocks
