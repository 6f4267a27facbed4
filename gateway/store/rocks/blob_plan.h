#pragma once

#include "gateway/store/rocks/blob_index.h"
#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {

/// Changes to one tenant's blobs. Like a MailPlan's, they are decided against the index, then
/// written, and reach the index only once they are on disk. Use it on the commit thread.
class BlobPlan {
 public:
  BlobPlan(TenantId tenant, TenantBlobs& blobs) : tenant_(tenant), blobs_(blobs) {}

  /// As it was before the plan.
  const BlobIndex& index() const { return blobs_.index; }

  /// The change to a blob of the index, or the one that adds a new blob.
  BlobIndex::Change& change(const Blob& blob);

  /// Why a letter may not name its attachments, if it may not.
  std::optional<Verdict::Kind> objection(const Enclosures& attachments, Time now) const;
  /// Shares and keeps the attachments of a submission that has been stored.
  void name(const Submission& submission, const Verdict& verdict);

  void write_to(const Database& database, rocksdb::WriteBatch& batch);
  void apply();

 private:
  TenantId tenant_;
  TenantBlobs& blobs_;
  std::map<BlobId, BlobIndex::Change> changes_;
};

/// Replays what plans have written, and shows `visit` each blob.
Status load_blobs(const Database& database, BlobCatalogue& catalogue,
                  const std::function<void(TenantId, const Blob&)>& visit);

}  // namespace smgate::gateway::rocks
