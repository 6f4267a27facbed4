#pragma once

#include <chrono>
#include <vector>

#include "base/result.h"
#include "gateway/telemetry/process.h"
#include "smgate/v1/monitor.pb.h"

namespace smgate::gateway {

/// The state of a gateway at one moment, as far as its counters do not tell it.
struct Vitals {
  std::string version;
  bool draining = false;

  Status store_health;
  v1::StoreState store;
  std::vector<v1::Gateway> gateways;
  uint64_t backlog = 0;

  v1::Processor cpu;
  std::chrono::nanoseconds workers_busy{};  ///< Since the start, summed over them.
  double cpu_seconds = 0;
  uint64_t resident_bytes = 0;
  HostTicks host;

  std::vector<v1::Processor> gpus;  ///< Each is idle or resting.
  /// Why no GPU would take a batch of any size, if that is so.
  v1::GpuIdleReason gpu_unusable = v1::GPU_IDLE_REASON_UNSPECIFIED;
  std::string gpu_detail;

  size_t batch_items = 0;
  std::chrono::microseconds commit_window{};
};

}  // namespace smgate::gateway
