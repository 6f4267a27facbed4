#pragma once

// Judging the final repeats. Every doubt counts in favour of the present settings.

#include <array>
#include <vector>

#include "smgate/v1/tuning.pb.h"

namespace smgate::gateway::tune {

inline constexpr size_t kRepeats = 6;

/// One candidate under one load. The repeats of different series were made in turns, so those at
/// one index met much the same conditions.
using Series = std::array<v1::TunePoint, kRepeats>;

struct Finals {
  double budget_ms = 0;
  Series challenger;
  /// At the load that suited them, and at the challenger's if that is another. Without the second,
  /// a lucky choice of load could pass for better settings.
  std::vector<Series> present;
  bool present_met_budget_earlier = false;
};

/// All of the result but its offer and TOML.
v1::TuneResult judge(const Finals& finals);

}  // namespace smgate::gateway::tune
