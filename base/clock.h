#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

namespace smgate {

/// Wall-clock time, at the API's resolution.
using Time = std::chrono::sys_time<std::chrono::milliseconds>;

/// Tells the time. Code that has rules about time takes one, so that tests can set it.
using Clock = std::function<Time()>;

inline Time system_time() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

constexpr int64_t to_unix_ms(Time time) { return time.time_since_epoch().count(); }
constexpr Time from_unix_ms(int64_t ms) { return Time(std::chrono::milliseconds(ms)); }

}  // namespace smgate
