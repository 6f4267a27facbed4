#pragma once

#include "gateway/batcher/fair_queue.h"
#include "gateway/batcher/worker_pool.h"

namespace smgate::gateway {

/// A thread beside the workers, for the tenants that have a small part of the gateway's work.
///
/// A fair queue cannot keep their latency low by itself. A message needs a worker several times,
/// and in a flood each worker is either deep in a batch or waiting for a core. This thread is
/// mostly asleep, so the kernel gives it a core at once.
///
/// Its clock is the workers' count of all tenants' work, in units of `engine_cost`. So a tenant is
/// quiet only beside others, and the rules hold on a machine of any speed. Thread-safe.
class SideLane {
  /// A right to one part in so many of all work, of which a little may be saved up.
  class Ration {
   public:
    Ration(int64_t one_in, int64_t most_saved) : one_in_(one_in), most_saved_(most_saved) {}

    bool has_some(int64_t now) const { return paid_for_at_ < now; }
    void take(int64_t now, int64_t cost);

   private:
    const int64_t one_in_;
    const int64_t most_saved_;
    int64_t paid_for_at_ = 0;
  };

 public:
  /// One tenant's way to the threads.
  class Pass {
   public:
    explicit Pass(SideLane& lane) : lane_(lane) {}

    /// Counts work that the tenant is about to do. True if it is quiet even so, and should do the
    /// work itself, with no wait for a batch.
    bool spend(size_t cost);
    /// To the lane while the tenant is quiet, and else to the workers.
    void post(Task task);

   private:
    bool is_quiet() const;

    SideLane& lane_;
    Ration ration_{kTenantsPart, kMostSaved};
  };

  static constexpr int64_t kTenantsPart = 32;
  /// Of all quiet tenants together, since their small batches leave the engine's lanes half empty.
  static constexpr int64_t kLanesPart = 8;
  /// And so the most that one of them can keep the others waiting for.
  static constexpr int64_t kMostSaved = 32 * engine_cost(1024);
  /// Beyond this the workers are the shorter way.
  static constexpr size_t kMostWaiting = 8;

  explicit SideLane(WorkerPool& workers);

  /// Runs what is waiting, and sends all later tasks to the workers. Call it before they stop.
  void stop() { thread_.stop(); }

 private:
  int64_t now() const { return static_cast<int64_t>(workers_.work_counted()); }

  WorkerPool& workers_;
  std::mutex mutex_;  ///< Guards every ration.
  Ration ration_{kLanesPart, 4 * kMostSaved};
  WorkerPool thread_{"side-lane", 1};
};

}  // namespace smgate::gateway
