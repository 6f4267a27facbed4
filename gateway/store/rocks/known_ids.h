#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <thread>

#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/id_sieve.h"
#include "gateway/store/rocks/known_id.h"

namespace smgate::gateway::rocks {

/// Finds the ids that have been accepted, at a cost that does not grow with their number. It asks:
/// 1. a sieve of them all, which rules out nearly every new one;
/// 2. its own copy of those in RocksDB's write buffers, which are unsorted and slow to search;
/// 3. RocksDB's tables.
/// For the commit thread, under a hold.
class KnownIds {
 public:
  struct Entry {
    LetterId id{};
    std::optional<KnownId> known{};
    bool is_new = false;
  };

  explicit KnownIds(const Database& database);

  /// Fills the sieve from the store, in the background. Until that ends it rules nothing out.
  void refill_sieve();
  bool is_sieving() const { return is_sieving_; }

  /// Lets the cache misses of the next calls for these entries overlap.
  void prefetch(TenantId tenant, std::span<const Entry> entries) const;
  /// Sets `known` in the entries that have been accepted.
  Status look_up(TenantId tenant, std::span<Entry> entries) const;
  /// Call it once the id is on disk, and before the next `look_up`.
  void add(TenantId tenant, const LetterId& id, KnownId known);

 private:
  using Key = std::pair<TenantId, LetterId>;
  struct Hash {
    size_t operator()(const Key& key) const;
  };
  using Generation = boost::unordered_flat_map<Key, KnownId, Hash>;

  Result<std::optional<KnownId>> find(const Key& key) const;
  void start_generation();
  /// Whether it is full, and mostly of ids that compaction has dropped since.
  bool is_sieve_stale() const;
  /// False unless it has marked them all. On the filler's thread.
  bool mark_stored(const std::stop_token& stop);

  const Database& database_;
  std::deque<Generation> buffered_;  ///< The newest first.

  IdSieve sieve_;
  size_t added_since_refill_ = 0;
  std::atomic<size_t> found_in_refill_ = 0;
  std::atomic<bool> is_sieving_ = false;
  std::jthread filler_;
};

}  // namespace smgate::gateway::rocks
