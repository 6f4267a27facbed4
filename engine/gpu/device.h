#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/cpu/hash_kernels.h"
#include "engine/gpu/crossover.h"
#include "engine/gpu/pipeline.h"

namespace smgate::engine::gpu {

/// A device that has passed known answers, with a pipeline for each of a few callers. After a fault
/// it rests, and then a thread of its own opens it afresh and tests it again. Thread-safe.
class Device {
 public:
  static Result<std::unique_ptr<Device>> open(Target target, size_t pipelines,
                                              const GpuOptions& options,
                                              const cpu::HashKernels& cpu);

  /// Gives every job its verdict, with the CPU's help. Returns false if the device is busy, resting
  /// or too slow for this load; then, and after a fault, no job is marked intact. The jobs must be
  /// unmarked, and no more than `Capacity::lanes`.
  Result<bool> try_check(std::span<IntegrityJob> jobs, const Load& load);

  std::string description() const;

 private:
  Device(Target target, size_t pipelines, GpuOptions options, const cpu::HashKernels& cpu);
  Status open_pipelines();
  Status measure_crossover();
  Result<size_t> check_with(Pipeline& pipeline, std::span<IntegrityJob> jobs) const;
  Pipeline* borrow();
  void give_back(Pipeline* pipeline, const Result<size_t>& outcome);
  Status reopen();
  void revive_until(const std::stop_token& stop);

  const Target target_;
  const size_t pipeline_count_;
  const GpuOptions options_;
  const cpu::HashKernels& cpu_;
  std::optional<Crossover> crossover_;  ///< Unless the options decide. Constant once open.
  std::string threshold_;               ///< The same in words.
  /// Changed only while the device rests and none is lent.
  std::vector<std::unique_ptr<Pipeline>> pipelines_;

  mutable std::mutex mutex_;
  std::condition_variable_any returned_;
  std::vector<Pipeline*> idle_;
  size_t lent_ = 0;
  std::optional<std::string> resting_because_;
  std::chrono::milliseconds rest_;
  uint64_t checked_ = 0;

  std::jthread reviver_;
};

}  // namespace smgate::engine::gpu
