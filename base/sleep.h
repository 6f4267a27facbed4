#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "base/instant.h"

namespace smgate {

/// False if a stop was requested, which ends the sleep early.
inline bool sleep_until(const std::stop_token& stop, Instant due) {
  if (instant_now() < due) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, due, [] { return false; });
  }
  return !stop.stop_requested();
}

inline bool sleep_for(const std::stop_token& stop, Instant::duration time) {
  return sleep_until(stop, instant_now() + time);
}

}  // namespace smgate
