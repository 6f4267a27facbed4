#pragma once

#include <span>

#include "gateway/batcher/fair_queue.h"
#include "gateway/batcher/side_lane.h"
#include "gateway/batcher/worker_pool.h"

namespace smgate::gateway {

/// Gathers many tenants' items into batches for the engine. There is no timer: a free worker takes
/// what is waiting, so a lone item goes at once and batches grow under load. Batches run in
/// parallel and may end in any order. Callers bound what they add. Thread-safe. The pool must stop
/// before the batcher is destroyed.
template <class Item>
class Batcher {
 public:
  using Run = std::function<void(std::span<Item>)>;
  struct Costed {
    Item item;
    size_t cost = engine_cost(0);
  };

  Batcher(WorkerPool& pool, const LiveBatchLimits& limits, Run run)
      : pool_(pool), limits_(limits), run_(std::move(run)) {}

  void add(Share share, std::vector<Costed>&& items) {
    pool_.count_work(cost_of(items));
    enqueue(share, items);
  }

  /// A quiet tenant's items are a batch of their own, which runs here and now.
  void add(Share share, SideLane::Pass& pass, std::vector<Costed>&& items) {
    if (items.empty() || !pass.spend(cost_of(items))) return enqueue(share, items);
    std::vector<Item> batch;
    batch.reserve(items.size());
    for (Costed& costed : items) batch.push_back(std::move(costed.item));
    run_(batch);
  }

 private:
  static size_t cost_of(std::span<const Costed> items) {
    size_t cost = 0;
    for (const Costed& costed : items) cost += costed.cost;
    return cost;
  }

  void enqueue(Share share, std::span<Costed> items) {
    const std::scoped_lock lock(mutex_);
    for (Costed& costed : items) queue_.push(share, std::move(costed.item), costed.cost);
    call_worker();
  }

  /// One call is out at a time. The worker that answers calls the next if it leaves items behind.
  void call_worker() {
    if (queue_.size() == 0 || called_) return;
    called_ = true;
    pool_.post([this] { run_batch(); });
  }

  void run_batch() {
    std::vector<Item> batch;
    {
      const std::scoped_lock lock(mutex_);
      called_ = false;
      batch = queue_.take(limits_.get());
      call_worker();
    }
    run_(batch);
  }

  WorkerPool& pool_;
  const LiveBatchLimits& limits_;
  const Run run_;

  std::mutex mutex_;  ///< Guards the two below.
  FairQueue<Item> queue_;
  bool called_ = false;
};

}  // namespace smgate::gateway
