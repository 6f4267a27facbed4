#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>

#include "base/instant.h"

namespace smgate::gateway::rocks {

/// How much a pool's threads may rest within their jobs. Rest is earned while the whole pool is
/// idle, so one that has a queue of jobs gets none. Thread-safe.
class Pace {
 public:
  using Duration = Instant::duration;

  /// A job may rest after each stint of this much work.
  static constexpr Duration kStint = std::chrono::microseconds(500);

  constexpr explicit Pace(Duration most_saved) : most_saved_(most_saved) {}

  void begin_job(Instant now) {
    const std::scoped_lock lock(mutex_);
    if (now > busy_until_) {
      saved_ = std::min(saved_ + (now - busy_until_) / kIdlePerRest, most_saved_);
      busy_until_ = now;
    }
  }

  Duration take_rest(Instant now) {
    const std::scoped_lock lock(mutex_);
    const Duration rest = std::min(kRest, saved_);
    saved_ -= rest;
    busy_until_ = std::max(busy_until_, now + rest);
    return rest;
  }

  void end_job(Instant now) {
    const std::scoped_lock lock(mutex_);
    busy_until_ = std::max(busy_until_, now);
  }

 private:
  static constexpr Duration kRest = 4 * kStint;
  static constexpr int kIdlePerRest = 2;

  const Duration most_saved_;
  std::mutex mutex_;
  Instant busy_until_{};
  Duration saved_{};
};

}  // namespace smgate::gateway::rocks
