#pragma once

// The load generator's two ways to run. In each, every message is submitted, delivered and
// acknowledged, and so is its receipt. Both give up if nothing moves for `kLongestStall`.

#include "tools/trial/collector.h"

namespace smgate::tools {

inline constexpr std::chrono::seconds kLongestStall{30};

inline Error stalled() { return kTrialFailed("Nothing came from the gateway for 30 seconds."); }

struct LoadRun {
  Tally tally;
  Anomalies anomalies;
  size_t refused = 0;
  Status first_failure;

  // Of the timed part.
  double seconds = 0;
  double accepting_seconds = 0;  ///< With a backlog, until the last message was accepted.
  v1::GetStatsResponse before;
  v1::GetStatsResponse after;
};

/// Seals every message, connects, times the exchange, and then opens and compares what came. The
/// timed part does no cryptography but TLS.
Result<LoadRun> run_sealed_ahead(const Workload& workload, const sdk::Operator& admin);

/// Goes on for `seconds`, which is more mail than memory would hold. So each tenant seals, sends
/// and compares a few hundred messages at a time, while the gateway serves the others.
Result<LoadRun> run_steadily(const Workload& workload, const sdk::Operator& admin);

}  // namespace smgate::tools
