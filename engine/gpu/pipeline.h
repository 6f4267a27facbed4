#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "engine/gpu/backend.h"
#include "engine/gpu/slicer.h"

namespace smgate::engine::gpu {

// The names are those that a `GpuFaultHandler` hears.
inline constexpr Reason kDeviceFailed{Code::kUnavailable, "gpu_failed"};
inline constexpr Reason kDeviceTimedOut{Code::kDeadlineExceeded, "gpu_timed_out"};
inline constexpr Reason kDeviceWrong{Code::kInternal, "gpu_wrong"};

/// One thread cannot fill buffers as fast as a bus empties them, but each pipeline pins memory.
inline constexpr size_t kMostPipelines = 8;

Status status_of(Fault fault);

/// One device of one plugin.
struct Target {
  Backend* backend = nullptr;
  int index = 0;
  Properties properties{};
  std::string name{};

  Result<std::unique_ptr<Channel>> open(const Capacity& capacity) const;
};

/// By default a warp to a multiprocessor: enough lanes that the bus, not the kernel, should set the
/// pace.
inline uint32_t wave_lanes(const Properties& device, const LaunchShape& launch = {}) {
  const uint32_t threads = launch.block_threads != 0 ? launch.block_threads : device.warp_lanes;
  return device.multiprocessors * launch.blocks_per_multiprocessor * threads;
}

/// Waits for a slot's verdicts and applies them.
Status collect(Channel& channel, uint32_t slot, const Slicer::Packed& packed,
               std::chrono::milliseconds timeout);

/// Streams batches through one channel, filling a slot while the device has the others. It is for
/// one thread at a time, and allocates nothing once it is open.
class Pipeline {
 public:
  static Result<std::unique_ptr<Pipeline>> open(const Target& target, const Capacity& capacity,
                                                std::chrono::milliseconds timeout);
  /// Leaks the channel if the device has hung, since freeing it would hang too.
  ~Pipeline();

  /// Sorts up to `Capacity::lanes` jobs. The result lasts until the next call.
  std::span<const Entry> sort(std::span<IntegrityJob> jobs);
  /// Sets each job's `intact` to what the device says. After a failure those mean nothing, and the
  /// pipeline cannot run again. The device never has access to the jobs themselves.
  Status run(std::span<const Entry> sorted, const LaunchShape& launch = {});
  bool busy() { return channel_->busy(); }

 private:
  Pipeline(std::unique_ptr<Channel> channel, const Capacity& capacity, const Properties& device,
           std::chrono::milliseconds timeout);
  Slicer::Shape shape_for(std::span<const Entry> sorted, const LaunchShape& launch) const;

  std::unique_ptr<Channel> channel_;
  const Capacity capacity_;
  const Properties device_;
  const std::chrono::milliseconds timeout_;
  std::vector<Entry> entries_;
  std::vector<Slicer::Packed> in_slot_;
  uint32_t ticket_ = 0;
};

}  // namespace smgate::engine::gpu
