#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/express_lane.h"

namespace smgate::gateway::rocks {

/// Writes every change but those of salvage and reindexing. Its thread takes what is waiting,
/// writes it with one sync, and goes again. Thread-safe.
class GroupCommit {
 public:
  struct Change {
    /// A group has at most one change of a tenant, so `stage` sees all the tenant's earlier ones.
    TenantId tenant{};
    /// Adds the change to the group. If it fails it must have added nothing.
    std::function<Status(rocksdb::WriteBatch&)> stage;
    /// Told that the change is durable, or why not.
    Completion<void> finish;
    /// About what it costs to write. A small one may overtake other tenants' large ones.
    size_t bytes = 0;
  };

  explicit GroupCommit(Database& database);
  /// Finishes the changes that are waiting.
  ~GroupCommit();

  /// Both of the change's functions run on the commit thread.
  void append(Change change);

  /// Has a group wait for more changes until its first is so old. With none, a lone change goes at
  /// once.
  void set_window(std::chrono::microseconds window);

  /// Refuses the tenant's changes from now on. Call it on the commit thread.
  void retire(TenantId tenant) { retired_.insert(tenant); }

 private:
  void run();
  std::vector<Change> take_group();
  /// If the express lane opens, returns the large changes to the head of the queue. Needs `mutex_`.
  void hold_back_large(std::vector<Change>& group);
  void write(std::vector<Change>& group);

  Database& database_;
  rocksdb::WriteBatch batch_;             ///< The commit thread's; kept for its buffer.
  std::unordered_set<TenantId> retired_;  ///< The commit thread's.
  ExpressLane express_lane_;              ///< Likewise.

  std::mutex mutex_;  ///< Guards the four below.
  std::deque<Change> waiting_;
  std::chrono::steady_clock::time_point waiting_since_;
  std::chrono::microseconds window_{};
  bool stopping_ = false;
  std::condition_variable wake_;

  std::thread thread_;
};

}  // namespace smgate::gateway::rocks
