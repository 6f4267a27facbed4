#pragma once

#include <chrono>

namespace smgate {

/// For how long things take, which a step of the wall clock must not change.
using Instant = std::chrono::steady_clock::time_point;

inline Instant instant_now() { return std::chrono::steady_clock::now(); }

}  // namespace smgate
