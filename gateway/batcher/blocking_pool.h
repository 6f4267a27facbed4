#pragma once

#include <unordered_map>

#include "gateway/batcher/worker_pool.h"
#include "gateway/store/ids.h"

namespace smgate::gateway {

/// Threads for work that waits for the disk. Each tenant has its own queue and may use only some of
/// the threads at once, so however much it asks for, others are served. Thread-safe.
class BlockingPool {
 public:
  BlockingPool(const std::string& name, size_t threads, size_t threads_per_tenant)
      : threads_per_tenant_(threads_per_tenant), pool_(name, threads) {}

  /// For work that its caller bounds.
  void post(TenantId tenant, Task task) { enqueue(tenant, std::move(task), SIZE_MAX); }
  /// False, and the task is dropped, if too many of the tenant's are waiting.
  bool try_post(TenantId tenant, Task task) {
    return enqueue(tenant, std::move(task), kMaxWaiting);
  }

  /// Runs what is waiting, and then ends the threads.
  void stop() { pool_.stop(); }

  static constexpr size_t kMaxWaiting = 1024;

 private:
  struct Queue {
    std::deque<Task> waiting;
    size_t running = 0;
  };

  bool enqueue(TenantId tenant, Task task, size_t max_waiting);
  /// Hands the tenant's next task to the threads, if it may have another. Needs `mutex_`.
  void dispatch(TenantId tenant);

  const size_t threads_per_tenant_;
  std::mutex mutex_;  ///< Guards `queues_`.
  std::unordered_map<TenantId, Queue> queues_;
  WorkerPool pool_;
};

}  // namespace smgate::gateway
