#pragma once

#include "tools/trial/workload.h"

namespace smgate::tools {

/// What the timed part found, besides what it wrote in the parcels.
struct LoadRun {
  double seconds = 0;
  v1::GetStatsResponse before;
  v1::GetStatsResponse after;
  size_t refused = 0;
  size_t wrong = 0;
  size_t repeated = 0;
  size_t out_of_order = 0;  ///< Came after a later message between the same two streams.
  Status first_failure;
};

/// Connects, and then times all of this: each message is submitted, delivered and acknowledged, and
/// so is its receipt. It does no cryptography but TLS, and gives up if nothing moves for a while.
Result<LoadRun> run_load(Workload& workload, const sdk::Operator& admin,
                         const LoadOptions& options);

}  // namespace smgate::tools
