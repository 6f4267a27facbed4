#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/instant.h"

namespace smgate::gateway {

/// Counts durations of up to two minutes, in four buckets to each doubling. Thread-safe.
class Histogram {
 public:
  static constexpr size_t kBucketsPerDoubling = 4;
  static constexpr size_t kBuckets = 24 * kBucketsPerDoubling;

  struct Counts {
    std::array<uint64_t, kBuckets> buckets{};
    std::chrono::microseconds sum{};

    uint64_t total() const;
    /// What `share` of the durations are under, in seconds. Zero if there are none.
    double quantile(double share) const;
    Counts operator-(const Counts& earlier) const;
  };

  /// Where a bucket starts, in seconds. The last one also has all that is longer.
  static double start_of(size_t bucket);

  void add(std::chrono::nanoseconds duration, uint64_t times = 1);
  Counts counts() const;

 private:
  std::array<std::atomic<uint64_t>, kBuckets> buckets_{};
  std::atomic<uint64_t> sum_microseconds_ = 0;
};

}  // namespace smgate::gateway
