#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "engine/engine.h"
#include "gateway/tuning/values.h"
#include "smgate/v1/monitor.pb.h"

namespace smgate::gateway::tune {

using Seconds = std::chrono::duration<double>;

/// Asked often during long work, which ends with its error.
using Permit = std::function<Status()>;

struct Measurement {
  Seconds taken{};
  double envelopes_per_second = 0;
  double bytes_per_second = 0;
  double p50_ms = 0;
  double p99_ms = 0;
};

/// Somewhere to try settings out. For one thread.
class Bench {
 public:
  virtual ~Bench() = default;

  /// Keeps `in_flight` messages on their way for `time`, and then waits for the last of them.
  virtual Result<Measurement> measure(const Values& values, size_t in_flight, Seconds time) = 0;
  /// The greatest load that fits its memory.
  virtual size_t most_in_flight() const = 0;
};

struct BenchSpec {
  Config config;                 ///< The live gateway's, with the values in force.
  const engine::Engine& engine;  ///< Likewise.
  std::filesystem::path folder;  ///< Empty, and the bench's own.
  v1::TrafficMix mix;
  Permit permit;
};

using OpenBench = std::function<Result<std::unique_ptr<Bench>>(const BenchSpec&)>;

}  // namespace smgate::gateway::tune
