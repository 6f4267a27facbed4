#pragma once

#include "gateway/tuning/bench.h"
#include "smgate/v1/tuning.pb.h"

namespace smgate::gateway::tune {

/// What there is to search, besides the budget and the time.
struct SearchSpace {
  Values present{};
  size_t cores = 1;
  bool has_commit_window = false;
  bool has_gpu = false;
};

/// Looks for the settings with the most throughput within `tune`'s budget, in about its duration.
/// It changes one thing at a time, on top of the best so far, and then measures the winner afresh
/// against the present settings, since the best of many noisy figures is partly luck.
///
/// It adds to the candidates and points of `tune`, keeps its state and progress, and calls `report`
/// after each point. With no error it ends by setting the result.
Status search(Bench& bench, const SearchSpace& space, v1::AutoTune& tune,
              const std::function<void()>& report);

}  // namespace smgate::gateway::tune
