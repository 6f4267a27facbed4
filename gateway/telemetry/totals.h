#pragma once

#include "base/clock.h"
#include "gateway/telemetry/counters.h"
#include "gateway/telemetry/vitals.h"

namespace smgate::gateway {

/// The counters at one moment. Whatever happened in an interval is the difference of two.
struct Totals {
  struct Batches {
    uint64_t batches = 0;
    uint64_t items = 0;
    uint64_t squares = 0;
  };
  struct Stage {
    uint64_t items = 0;
    uint64_t held_microseconds = 0;
    uint64_t busy_nanoseconds = 0;
  };
  using SizeClasses = std::array<uint64_t, TrafficCounter::kSizeClasses>;

  Totals(const Counters& counters, const Vitals& vitals, Instant now);

  uint64_t accepted_bytes() const;

  Instant taken;
  Time wall_time = system_time();

  uint64_t accepted;
  uint64_t delivered;
  uint64_t throttled;
  Tally::Counts refused;
  Tally::Counts faults;
  Histogram::Counts acceptance;
  Histogram::Counts delivery;

  Batches admission;
  Batches opening;
  Batches commits;
  uint64_t sm2_jobs;
  uint64_t sm2_lanes;
  Stages<Stage> stages;

  SizeClasses messages_by_size{};
  SizeClasses bytes_by_size{};
  uint64_t copies;

  uint64_t backlog;
  uint32_t cores;
  uint32_t workers;
  std::chrono::nanoseconds workers_busy;
  double cpu_seconds;
  HostTicks host;
  uint64_t cpu_checked_bytes;
  std::vector<uint64_t> gpu_checked_bytes;
};

/// From one moment to a later one, or to the same.
struct Interval {
  const Totals& from;
  const Totals& to;

  double seconds() const { return std::chrono::duration<double>(to.taken - from.taken).count(); }
  /// The counts that rose, and by how much.
  Tally::Counts rise(Tally::Counts Totals::* tally) const;
  uint64_t checked_by_gpu(size_t device) const;

  v1::Sample sample() const;
  v1::TrafficMix mix() const;
};

}  // namespace smgate::gateway
