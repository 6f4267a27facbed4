#pragma once

#include <mutex>

#include "gateway/store/rocks/blob_plan.h"
#include "gateway/store/rocks/group_commit.h"
#include "gateway/store/rocks/id_book.h"
#include "gateway/store/rocks/mail_plan.h"
#include "gateway/store/rocks/versions.h"

namespace smgate::gateway::rocks {

/// Mail as a log of bundles, with the index in memory. A message costs one key of its own, for its
/// id; everything else is paid for each bundle.
class RocksMail final : public MailStore {
 public:
  RocksMail(Database& database, GroupCommit& commits, Versions& versions, BlobCatalogue& blobs)
      : database_(database),
        commits_(commits),
        versions_(versions),
        blobs_(blobs),
        ids_(database) {}

  /// Rebuilds the index. Call it first.
  Status load();

  uint64_t epoch() const override { return database_.epoch(); }
  Sequence head(TenantId tenant) const override { return mail_of(tenant).head; }
  void commit(TenantId tenant, std::shared_ptr<const MailBatch> batch,
              Completion<MailResult> done) override;
  Result<MailPage> read(TenantId tenant, const MailQuery& query) const override;
  Result<std::vector<Depth>> depths(
      TenantId tenant, const std::optional<std::vector<MailboxId>>& mailboxes) const override;
  uint64_t stored_bytes(TenantId tenant) const override;
  void sweep(TenantId tenant, Time now, Completion<SweepResult> done) override;
  Time purge_floor() const override { return database_.purge_floor(); }
  void raise_purge_floor(Time floor, Completion<void> done) override;

  bool is_waiting(TenantId tenant, Sequence sequence) const;
  /// The size of all the tenants' bundles.
  uint64_t disk_bytes() const;
  /// Adds all the tenants' mail to the totals.
  void add_to(StoreState& state) const;

  /// Empties the index of a tenant that has been erased. Call it on the commit thread.
  void forget(TenantId tenant);

 private:
  struct TenantMail {
    /// Only the commit thread changes `index`, so it alone may read it without this.
    std::mutex mutex;
    MailIndex index;
    const MailPlan* writing = nullptr;  ///< May be on disk, and is not yet in `index`.
    std::atomic<Sequence> head = 0;     ///< Of what is on disk.
    Sequence numbered = 0;              ///< Ahead of `head` after a write whose outcome is unknown.
    Sequence sweep_from = 0;
  };

  template <class T>
  using Decide = std::function<Result<T>(TenantMail&, MailPlan&, rocksdb::WriteBatch&)>;

  /// Has the commit thread decide on a plan, write it, and apply it.
  template <class T>
  void change(TenantId tenant, Time now, size_t bytes, Decide<T> decide, Completion<T> done);

  Result<MailResult> decide_commit(TenantId tenant, const MailBatch& batch, MailPlan& plan,
                                   BlobPlan& blobs, IdBook& ids, rocksdb::WriteBatch& writes);
  SweepResult decide_sweep(TenantId tenant, Time now, TenantMail& mail, MailPlan& plan) const;
  /// False if some of it made no sense, and is left out.
  Result<bool> load_index();
  /// Adds, as damaged, those of `wanted` that are waiting but could not be read.
  static void add_lost(TenantMail& mail, std::span<const MailIndex::Location> wanted,
                       std::vector<MailItem>& items);
  TenantMail& mail_of(TenantId tenant) const;

  Database& database_;
  GroupCommit& commits_;
  Versions& versions_;
  BlobCatalogue& blobs_;
  KnownIds ids_;
  Time newest_send_time_{};   ///< Of any id ever stored. The commit thread's.
  mutable std::mutex mutex_;  ///< Guards the map, but not its values.
  mutable std::unordered_map<TenantId, TenantMail> tenants_;
};

}  // namespace smgate::gateway::rocks
