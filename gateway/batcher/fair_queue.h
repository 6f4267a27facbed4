#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gateway/store/ids.h"

namespace smgate::gateway {

/// Whose work an item is, and that tenant's part of the engine when tenants compete.
struct Share {
  TenantId tenant{};
  uint32_t weight = 1;
};

struct BatchLimits {
  size_t items = 0;
  size_t cost = 0;  ///< A batch ends with the item that reaches it.
};

/// Limits that may be changed while batchers read them. Thread-safe.
class LiveBatchLimits {
 public:
  explicit LiveBatchLimits(BatchLimits limits) : items_(limits.items), cost_(limits.cost) {}

  BatchLimits get() const { return {items_.load(), cost_.load()}; }
  void set(BatchLimits limits) {
    items_ = limits.items;
    cost_ = limits.cost;
  }

 private:
  std::atomic<size_t> items_;
  std::atomic<size_t> cost_;
};

/// What an item costs the engine, in bytes: its own, and as many as take the time of its curve
/// arithmetic.
constexpr size_t engine_cost(size_t bytes, size_t curve_operations = 1) {
  return bytes + curve_operations * 16'384;
}

/// A queue for each tenant, emptied by weighted deficit round robin (Shreedhar and Varghese,
/// "Efficient fair queuing using deficit round-robin", IEEE/ACM Transactions on Networking). Turns
/// are long, so that a request goes through the engine in one piece and on to the store while the
/// CPU's caches still hold it. A tenant that had nothing waiting need not sit through them: its
/// first few items go ahead. Each tenant's items keep their order. Not thread-safe.
template <class Item>
class FairQueue {
 public:
  size_t size() const { return size_; }

  void push(Share share, Item item, size_t cost) {
    const auto [at, is_new] = queues_.try_emplace(share.tenant);
    Queue& queue = at->second;
    const uint32_t weight = std::max<uint32_t>(share.weight, 1);
    if (is_new) {
      newcomers_.push_back(share.tenant);
      queue.weight = weights_.insert(weight);
      queue.deficit = std::clamp(cost, kHeadStart, kTurn);
    } else if (*queue.weight != weight) {
      weights_.erase(std::exchange(queue.weight, weights_.insert(weight)));
    }
    queue.entries.push_back({std::move(item), cost});
    ++size_;
  }

  std::vector<Item> take(const BatchLimits& limits) {
    std::vector<Item> batch;
    batch.reserve(std::min(size_, limits.items));
    size_t batch_cost = 0;
    while (size_ > 0 && batch.size() < limits.items && batch_cost < limits.cost) {
      const bool goes_ahead = round_.empty() || (!newcomers_.empty() && lead_ < kMostLead);
      std::deque<TenantId>& line = goes_ahead ? newcomers_ : round_;
      const TenantId tenant = line.front();
      Queue& queue = queues_.at(tenant);
      Entry& entry = queue.entries.front();
      if (queue.deficit < entry.cost) {
        queue.deficit += kTurn * *queue.weight / *weights_.rbegin();
        line.pop_front();
        round_.push_back(tenant);
        continue;
      }
      queue.deficit -= entry.cost;
      lead_ =
          goes_ahead && !round_.empty() ? lead_ + entry.cost : lead_ - std::min(lead_, entry.cost);
      batch_cost += entry.cost;
      batch.push_back(std::move(entry.item));
      queue.entries.pop_front();
      --size_;
      if (queue.entries.empty()) {
        weights_.erase(queue.weight);
        queues_.erase(tenant);
        line.pop_front();
      }
    }
    return batch;
  }

 private:
  static constexpr size_t kTurn = 64 * engine_cost(1024);  ///< Of the heaviest tenant waiting.
  static constexpr size_t kHeadStart = 4 * engine_cost(1024);
  /// However many tenants come and go, those in the round keep half of the engine.
  static constexpr size_t kMostLead = kTurn;

  struct Entry {
    Item item;
    size_t cost;
  };
  struct Queue {
    std::deque<Entry> entries;
    std::multiset<uint32_t>::const_iterator weight;
    size_t deficit = 0;
  };

  std::unordered_map<TenantId, Queue> queues_;  ///< Only those that have items.
  std::multiset<uint32_t> weights_;             ///< Theirs.
  std::deque<TenantId> newcomers_;
  std::deque<TenantId> round_;
  size_t lead_ = 0;  ///< What newcomers have taken ahead of the round, less what it has since.
  size_t size_ = 0;
};

}  // namespace smgate::gateway
