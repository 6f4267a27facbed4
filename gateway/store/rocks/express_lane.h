#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

namespace smgate::gateway::rocks {

/// Decides when the small changes that are waiting get a sync of their own, ahead of large ones.
/// That spares a quiet tenant the time of writing a busy one's mail, and costs the busy one a
/// sync. So it is done only where a sync takes a small part of that time, and never twice running.
/// Not thread-safe.
class ExpressLane {
 public:
  using Duration = std::chrono::steady_clock::duration;

  ExpressLane() { lesser_.fill(Duration::max()); }

  static bool takes(size_t change_bytes) { return change_bytes <= kSmallBytes; }

  /// For each group. `other_bytes` is the sum of the changes that the lane does not take.
  bool opens(bool has_small, size_t other_bytes) {
    was_open_ = !was_open_ && has_small && other_bytes >= kLargeBytes &&
                last_large_ / kLeastGain > std::ranges::min(lesser_);
    return was_open_;
  }

  /// For each group that has been written and synced.
  void learn(size_t bytes, Duration taken) {
    if (bytes >= kLargeBytes) {
      last_large_ = taken;
    } else {
      lesser_[lesser_count_++ % lesser_.size()] = taken;
    }
  }

 private:
  static constexpr size_t kSmallBytes = size_t{32} << 10;
  static constexpr size_t kLargeBytes = size_t{192} << 10;
  static constexpr int kLeastGain = 4;

  Duration last_large_{};
  /// Of the latest groups that were not large. The quickest stands for the time of a sync.
  std::array<Duration, 32> lesser_{};
  size_t lesser_count_ = 0;
  bool was_open_ = false;
};

}  // namespace smgate::gateway::rocks
