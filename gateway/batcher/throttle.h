#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>

#include "base/clock.h"

namespace smgate::gateway {

/// Holds work to a rate of items and a rate of bytes, with a second's worth as a burst. Work is let
/// in whole and paid for afterwards, so a batch of any size gets through in the end. Thread-safe.
class Throttle {
 public:
  /// For each second. Zero means no limit.
  struct Rates {
    uint64_t items = 0;
    uint64_t bytes = 0;
  };

  /// Returns how long it will take to pay for earlier work. If that is within `patience` it charges
  /// for this work too, which may start after that long, ahead of all that asks later.
  std::chrono::milliseconds charge(Rates rates, Time now, uint64_t items, uint64_t bytes,
                                   std::chrono::milliseconds patience = {});

 private:
  void pay_off(Rates rates, Time now);
  std::chrono::milliseconds arrears(Rates rates) const;

  std::mutex mutex_;  ///< Guards the three below.
  Time paid_to_{};
  double items_owed_ = 0;
  double bytes_owed_ = 0;
};

}  // namespace smgate::gateway
