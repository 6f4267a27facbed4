#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/cpu/sm2/kernels.h"

namespace smgate::engine::cpu::sm2 {

/// Tables for the public keys in most frequent use, within a memory limit. Thread-safe.
///
/// Three rules keep it from costing more than it saves:
/// - A key gets a table only after repeated uses, close enough together that other keys did not
///   crowd it out of a small sketch in between.
/// - A table is evicted only once its own use has died away.
/// - Building is paid for from a budget, which starts with enough to fill the memory once. After
///   that, hits earn back less than they saved, and misses earn just enough to escape from a set of
///   tables that has gone stale.
class KeyTables {
 public:
  /// What a key needs once the memory is full. With fewer, keys would evict each other.
  static constexpr int kUsesToQualify = 16;
  /// Even on the fastest kernels a build costs only about a dozen uses without a table, and a hit
  /// saves over a quarter of one.
  static constexpr size_t kHitsPerBuild = 64;
  static constexpr size_t kMissesPerBuild = 2048;
  /// Bounds the delay that building adds to one batch.
  static constexpr size_t kBuildsPerCall = 32;

  struct Table {
    std::vector<TableEntry> entries;
    std::atomic<bool> built{false};
  };
  /// Keeps a table alive even if it is evicted.
  using Lease = std::shared_ptr<const Table>;
  using Fill = std::function<void(std::span<const Blank>)>;

  /// What it takes to build a table.
  struct Cost {
    size_t entries;
    int uses;  ///< While there is room, so many qualify a key. `kUsesToQualify` at most.
  };

  KeyTables(size_t memory_bytes, Cost cost, Fill fill);

  size_t capacity() const { return capacity_; }
  /// The tables that it holds.
  size_t size();
  /// Changes the memory limit. The tables that still fit are kept, those in most use first.
  void resize(size_t memory_bytes);

  /// Counts a use of each item's point, and returns its table or null. The tables that fall due
  /// are filled together on the calling thread, which never waits for another thread's.
  std::vector<Lease> find(std::span<const Multiplication> items);

 private:
  /// Keyed, so that nobody can choose keys that collide.
  struct Hash {
    U256 secret;
    size_t operator()(const Point& key) const noexcept;
  };

  struct Resident {
    std::shared_ptr<Table> table;
    int recent_uses;
  };

  /// A key without a table. A free place has no uses.
  struct Candidate {
    uint32_t fingerprint;
    int uses;
  };
  using Bucket = std::array<Candidate, 8>;

  Candidate* count_miss(const Point& key);
  bool has_room() const { return clock_.size() < capacity_; }
  int uses_needed() const { return has_room() ? cost_.uses : kUsesToQualify; }
  bool take_place_for(const Point& key);

  const Cost cost_;
  const Fill fill_;
  const Hash hash_;

  std::mutex mutex_;              // Guards the rest.
  std::atomic<size_t> capacity_;  ///< May be read without it.
  std::unordered_map<Point, Resident, Hash> residents_;
  std::vector<Point> clock_;  ///< The residents, in the order in which eviction visits them.
  size_t hand_ = 0;
  std::vector<Bucket> sketch_;
  size_t budget_;  ///< In misses.
};

}  // namespace smgate::engine::cpu::sm2
