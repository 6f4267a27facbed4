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
  /// In the order in which they explain a batch that no device took.
  enum class Answer { kResting, kBusy, kTooSmall, kTaken };
  struct Outcome {
    Answer answer = Answer::kTooSmall;
    size_t messages = 0;  ///< Those that went to the device, and their bytes.
    size_t bytes = 0;
  };

  /// It has `usual_pipelines` unless the tuning says otherwise.
  static Result<std::unique_ptr<Device>> open(Target target, size_t usual_pipelines,
                                              const GpuOptions& options,
                                              const cpu::HashKernels& cpu);

  /// Gives every job its verdict, with the CPU's help, if it takes the batch. If it does not, and
  /// after a fault, no job is marked intact. The jobs must be unmarked, and no more than
  /// `Capacity::lanes`.
  Result<Outcome> try_check(std::span<IntegrityJob> jobs, const Load& load,
                            const GpuTuning& tuning);

  /// Passes known answers under `tuning`, and measures the crossover if that needs one. With
  /// `adopt` it also opens or closes pipelines to match. Meanwhile the device is busy. One that is
  /// resting does all this when it is tried again.
  Status prepare(const GpuTuning& tuning, bool adopt);

  GpuDeviceState state() const;
  std::string description() const;

 private:
  Device(Target target, size_t usual_pipelines, const GpuOptions& options,
         const cpu::HashKernels& cpu);
  size_t pipelines_for(const GpuTuning& tuning) const;
  Status set_up(const GpuTuning& tuning, size_t pipelines);
  Status measure_crossover(const LaunchShape& launch);
  Result<Outcome> check_with(Pipeline& pipeline, std::span<IntegrityJob> jobs,
                             const GpuTuning& tuning) const;
  void give_back(Pipeline* pipeline, const Result<Outcome>& outcome);
  void resume(const Status& health);
  Status reopen();
  void revive_until(const std::stop_token& stop);

  const Target target_;
  const size_t usual_pipelines_;
  const std::chrono::milliseconds timeout_;
  const std::chrono::milliseconds first_rest_;
  const cpu::HashKernels& cpu_;

  /// Held by whoever changes the two below, which happens only while none is lent or can be.
  std::mutex upkeep_;
  std::vector<std::unique_ptr<Pipeline>> pipelines_;
  std::optional<Crossover> crossover_;  ///< Measured when first needed.

  mutable std::mutex mutex_;  ///< Guards the rest.
  std::condition_variable_any returned_;
  GpuTuning tuning_;      ///< Changed under both locks.
  std::string measured_;  ///< The crossover, in words.
  std::vector<Pipeline*> idle_;
  size_t lent_ = 0;
  bool paused_ = false;
  std::optional<std::string> resting_because_;
  std::chrono::milliseconds rest_;
  GpuDeviceState done_;

  std::jthread reviver_;
};

}  // namespace smgate::engine::gpu
