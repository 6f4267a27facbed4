#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "engine/cpu/hash_kernels.h"
#include "engine/integrity.h"

namespace smgate::engine::gpu {

/// `Engine::check`: offers a batch to each device in turn, and otherwise to the CPU. It never waits
/// for a device to come free. Thread-safe.
class Checker {
 public:
  static Result<std::unique_ptr<Checker>> open(const GpuOptions& options,
                                               const cpu::HashKernels& cpu);
  /// Another on the same devices, with a tuning of its own. Their streams stay this one's to set.
  std::unique_ptr<Checker> fork() const;

  void check(std::span<IntegrityJob> jobs, const GpuFaultHandler& on_fault);
  Status retune(const GpuTuning& wanted);
  GpuState state() const;
  std::string description() const;

 private:
  struct Fleet;

  Checker(std::shared_ptr<const Fleet> fleet, const cpu::HashKernels& cpu, const GpuTuning& tuning,
          bool is_fork)
      : fleet_(std::move(fleet)), cpu_(cpu), is_fork_(is_fork), tuning_(tuning) {}
  GpuTuning tuning() const;
  size_t try_devices(std::span<IntegrityJob> jobs, const GpuTuning& tuning,
                     const GpuFaultHandler& on_fault);

  const std::shared_ptr<const Fleet> fleet_;
  const cpu::HashKernels& cpu_;
  const bool is_fork_;

  mutable std::mutex mutex_;
  GpuTuning tuning_;

  std::atomic<size_t> turn_ = 0;
  std::atomic<uint64_t> cpu_bytes_ = 0;
  std::atomic<uint64_t> too_small_ = 0;
  std::atomic<uint64_t> all_busy_ = 0;
  std::atomic<uint64_t> all_resting_ = 0;
};

}  // namespace smgate::engine::gpu
