#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "gateway/telemetry/histogram.h"

namespace smgate::gateway {

struct BatchCounter {
  std::atomic<uint64_t> batches = 0;
  std::atomic<uint64_t> items = 0;
  std::atomic<uint64_t> squares = 0;  ///< The size of each item's batch, summed over the items.

  void count(size_t size) {
    ++batches;
    items += size;
    squares += size * size;
  }
};

/// The time that one step of a message's way takes.
struct StageCounter {
  std::atomic<uint64_t> items = 0;
  std::atomic<uint64_t> held_microseconds = 0;  ///< Summed over the items.
  std::atomic<uint64_t> busy_nanoseconds = 0;   ///< Summed over the workers.

  void waited(std::chrono::nanoseconds time, size_t count);
  /// One worker had `count` items for that long, as a batch.
  void worked(std::chrono::nanoseconds time, size_t count);
};

/// One of something for each step of a message's way.
template <class Stage>
struct Stages {
  Stage queued;
  Stage hashing;
  Stage verifying;
  Stage sealing;
  Stage committing;
  Stage queued_to_open;
  Stage decapsulating;
  Stage delivering;
};

/// The shape of the messages that were accepted.
struct TrafficCounter {
  /// A class has the lengths with one number of binary digits.
  static constexpr size_t kSizeClasses = 28;

  std::array<std::atomic<uint64_t>, kSizeClasses> messages{};
  std::array<std::atomic<uint64_t>, kSizeClasses> bytes{};
  std::atomic<uint64_t> copies = 0;

  void count(size_t body_bytes, size_t devices);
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
  std::atomic<uint64_t> throttled = 0;  ///< Submissions that waited for their tenant's rate.
  std::atomic<uint64_t> delivered = 0;
  std::atomic<uint64_t> acknowledged = 0;
  Tally refused;
  Tally faults;
  BatchCounter admission;
  BatchCounter opening;
  BatchCounter commits;
  BatchCounter logins;
  std::atomic<uint64_t> sm2_jobs = 0;
  std::atomic<uint64_t> sm2_lanes = 0;
  Stages<StageCounter> stages;
  Histogram acceptance;
  Histogram delivery;
  TrafficCounter traffic;
  std::atomic<uint64_t> failed_admin_logins = 0;

  // Times since 1970, or zero if there is none.
  std::atomic<int64_t> certificate_expires_at_ms = 0;  ///< The earliest of those in use.
  std::atomic<int64_t> last_backup_at_ms = 0;

  /// If set, it is told of every fault in place of the count and the log. Set it before any can
  /// happen.
  std::function<void(std::string_view name, std::string_view line)> on_fault;

  void refuse(std::string_view reason);
  /// Counts a time that the gateway did less than it should, and logs the 1st, 2nd, 4th and so on.
  void fault(std::string_view name, std::string_view line);
};

}  // namespace smgate::gateway
