#pragma once

#include <memory>
#include <optional>

#include "base/instant.h"
#include "gateway/batcher/fair_queue.h"
#include "gateway/batcher/ration.h"
#include "gateway/batcher/worker_pool.h"

namespace smgate::gateway {

/// A thread beside the workers, for the tenants that have a small part of the gateway's work.
///
/// A fair queue cannot keep their latency low by itself. A message needs a worker several times,
/// and in a flood each worker is either deep in a batch or waiting for a core. This thread is
/// mostly asleep, so the kernel gives it a core at once.
///
/// A tenant's mail is weighed, by `engine_cost`, against all the work that the workers have
/// counted. So the rule holds on a machine of any speed, and a lone tenant's mail stays with the
/// workers. Thread-safe.
class SideLane {
  static constexpr int64_t kBurst = 32 * engine_cost(1024);

  struct Account {
    Ration work{32, kBurst};
    /// Of the lane's CPU time, which also catches the tasks that nobody has weighed.
    Ration nanoseconds{4, 10'000'000};
  };

 public:
  /// One tenant's way to the threads.
  class Pass {
   public:
    explicit Pass(SideLane& lane) : lane_(lane) {}

    /// Counts work that the tenant is about to do. True if it is quiet even so, and should do the
    /// work itself, with no wait for a batch.
    bool spend(size_t cost);
    /// To the lane while the tenant is quiet and the lane is moving, and else to the workers.
    void post(Task task);

   private:
    SideLane& lane_;
    /// Shared with its tasks, since the pass may be gone as soon as one has been posted.
    const std::shared_ptr<Account> account_ = std::make_shared<Account>();
  };

  /// Beyond either of these the workers are the shorter way.
  static constexpr size_t kMostWaiting = 8;
  static constexpr std::chrono::milliseconds kLongTask{5};

  explicit SideLane(WorkerPool& workers);

  /// Runs what is waiting, and sends all later tasks to the workers. Call it before they stop.
  void stop();

 private:
  void post(Task task, const std::shared_ptr<Account>& account);
  void run(const Task& task, Account& account);
  bool is_quiet(const Account& account) const;  ///< Needs `mutex_`.
  int64_t all_work() const { return static_cast<int64_t>(workers_.work_counted()); }

  WorkerPool& workers_;
  std::mutex mutex_;  ///< Guards every account, and the four below.
  /// Of all quiet tenants together, since their small batches leave the engine's lanes half empty.
  Ration work_{8, 4 * kBurst};
  size_t waiting_ = 0;
  std::optional<Instant> task_began_;
  bool is_open_ = true;
  WorkerPool thread_{"side-lane", 1};
};

}  // namespace smgate::gateway
