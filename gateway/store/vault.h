#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "base/reasons.h"
#include "gateway/store/record_store.h"
#include "gateway/store/sealer.h"

namespace smgate::gateway {

/// One tenant's records, sealed on their way to the store and opened on their way back.
/// Thread-safe.
///
/// Its users keep the records in memory, and it knows which version they have. Where other gateways
/// write too, `catch_up` tells the users what has changed, and a write from behind is refused with
/// DIRECTORY_CHANGED. So nothing may catch up between a decision and its write: make both within
/// `change`, or in a tenant's vault, under the tenant's turn.
class Vault {
 public:
  /// Is given a record's value, or none if it has been erased. It may be told the same twice.
  using Follower = std::function<Status(uint64_t id, std::optional<ByteView> value)>;
  using BatchFollower = std::function<Status(std::span<const RecordChange>)>;

  Vault(engine::Engine engine, RecordStore& store, TenantId tenant, const DataKey& key);

  /// Learns the version. Call it before loading, and before anything else.
  Status open();

  /// From now on `load` passes over a tenant, user, group, token or named key that does not open,
  /// and tells `report`. Whatever such a record allowed is then refused.
  void set_aside_damage(std::function<void(const std::string&)> report) {
    report_damage_ = std::move(report);
  }

  /// Fails with DAMAGED if a record does not open under the key.
  Status load(RecordKind kind, const RecordStore::Visitor& visit, uint64_t first_id = 0,
              size_t count = SIZE_MAX) const;

  /// Loads the records of a kind, and then passes on each change to them that `catch_up` finds. It
  /// never finds a write of this vault's own that succeeded.
  Status follow(RecordKind kind, const Follower& apply);
  /// As `follow`, but loads nothing.
  void watch(RecordKind kind, const Follower& apply);
  void watch(std::set<RecordKind> kinds, BatchFollower apply);

  /// Tells the followers what others have written. Blocks.
  Status catch_up();
  /// Its two halves. Only the second needs a turn.
  Result<RecordDelta> look_ahead() const { return store_.changes_since(tenant_, version_); }
  Status absorb(const RecordDelta& delta);

  /// Catches up and calls `work`, which decides and writes, and does both again if another gateway
  /// wrote first. One runs at a time. `work` returns a Status or a Result. Blocks.
  template <class Work>
  auto change(const Work& work) -> decltype(work()) {
    const std::scoped_lock lock(mutex_);
    SMGATE_TRY(catch_up());
    for (int attempt = 1;; ++attempt) {
      const uint64_t tried = version_;
      auto result = work();
      if (result || !result.error().is(reason::kDirectoryChanged)) return result;
      SMGATE_TRY(catch_up());
      if (version_ == tried || attempt == kMostAttempts) return result;
    }
  }

  /// `listener` is called after each write. Set it before the vault is shared.
  void on_write(std::function<void()> listener) { on_write_ = std::move(listener); }

  /// Blocks until the changes are on disk, and wipes their plaintext.
  Status write_all(std::vector<RecordChange> changes);
  Status write(RecordChange change);

  /// Refuses every later write. One that has begun may still finish.
  void close() { closed_ = true; }
  bool is_closed() const { return closed_; }

  TenantId tenant() const { return tenant_; }
  uint64_t version() const { return version_; }
  const Sealer& sealer() const { return sealer_; }

 private:
  static constexpr int kMostAttempts = 64;

  struct Following {
    std::set<RecordKind> kinds;
    BatchFollower apply;
  };

  Result<Bytes> unseal(RecordKind kind, uint64_t id, ByteView sealed) const;
  Status tell(const Following& following, const std::vector<RecordChange>& sealed) const;

  engine::Engine engine_;
  RecordStore& store_;
  TenantId tenant_;
  Sealer sealer_;
  std::atomic<uint64_t> version_ = 0;
  std::atomic<bool> closed_ = false;
  std::function<void()> on_write_;
  std::function<void(const std::string&)> report_damage_;

  std::recursive_mutex mutex_;  ///< Held while the version moves, and guards `followings_`.
  std::vector<Following> followings_;
};

}  // namespace smgate::gateway
