#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace smgate::gateway {

struct BatchCounter {
  std::atomic<uint64_t> batches = 0;
  std::atomic<uint64_t> items = 0;

  void count(size_t size) {
    ++batches;
    items += size;
  }
};

/// Counts by name. The names must come from a fixed set. Thread-safe.
class Tally {
 public:
  using Counts = std::map<std::string, uint64_t, std::less<>>;

  /// Returns the new count.
  uint64_t count(std::string_view name);
  Counts counts() const;

 private:
  mutable std::mutex mutex_;
  Counts counts_;
};

/// What the gateway has done since it started. Thread-safe.
struct Counters {
  std::atomic<uint64_t> accepted = 0;
  std::atomic<uint64_t> duplicates = 0;
  std::atomic<uint64_t> delivered = 0;
  std::atomic<uint64_t> acknowledged = 0;
  Tally refused;
  Tally faults;
  BatchCounter admission;
  BatchCounter opening;
  BatchCounter commits;

  void refuse(std::string_view reason);
  /// Counts a time that the gateway did less than it should, and logs the 1st, 2nd, 4th and so on.
  void fault(std::string_view name, std::string_view line);
};

}  // namespace smgate::gateway
