#include "gateway/batcher/blocking_pool.h"

namespace smgate::gateway {

bool BlockingPool::enqueue(TenantId tenant, Task task, size_t max_waiting) {
  const std::scoped_lock lock(mutex_);
  std::deque<Task>& waiting = queues_[tenant].waiting;
  if (waiting.size() >= max_waiting) return false;
  waiting.push_back(std::move(task));
  dispatch(tenant);
  return true;
}

void BlockingPool::dispatch(TenantId tenant) {
  Queue& queue = queues_[tenant];
  if (queue.waiting.empty() || queue.running == threads_per_tenant_) return;
  ++queue.running;
  pool_.post([this, tenant, task = std::move(queue.waiting.front())] {
    task();
    const std::scoped_lock lock(mutex_);
    --queues_[tenant].running;
    dispatch(tenant);
  });
  queue.waiting.pop_front();
}

}  // namespace smgate::gateway
