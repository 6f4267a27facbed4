#pragma once

#include <algorithm>
#include <chrono>

namespace smgate::gateway::rocks {

/// Cuts a background thread's jobs into short stints with rests between. The rests are earned by
/// being idle between jobs, so a thread that has a queue of them gets none. Not thread-safe.
class Pace {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  using Duration = Instant::duration;

  void begin_job(Instant now, Duration most_rest) {
    earned_ = std::min(earned_ + (now - since_) / kIdlePerRest, most_rest);
    since_ = now;
    is_in_job_ = true;
  }

  void end_job(Instant now) {
    since_ = now;
    is_in_job_ = false;
  }

  /// How long to rest now. Often zero.
  Duration take_rest(Instant now) {
    if (!is_in_job_ || now - since_ < kStint) return {};
    const Duration rest = std::min(kRest, earned_);
    earned_ -= rest;
    since_ = now + rest;
    return rest;
  }

 private:
  static constexpr Duration kStint = std::chrono::microseconds(500);
  static constexpr Duration kRest = std::chrono::milliseconds(2);
  static constexpr int kIdlePerRest = 4;

  Instant since_{};  ///< The last change between work and rest.
  Duration earned_{};
  bool is_in_job_ = false;
};

}  // namespace smgate::gateway::rocks
