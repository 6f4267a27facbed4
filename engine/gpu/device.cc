#include "engine/gpu/device.h"

#include "engine/gpu/cpu_check.h"
#include "engine/gpu/known_answers.h"

namespace smgate::engine::gpu {

Result<std::unique_ptr<Device>> Device::open(Target target, size_t usual_pipelines,
                                             const GpuOptions& options,
                                             const cpu::HashKernels& cpu) {
  std::unique_ptr<Device> device(new Device(std::move(target), usual_pipelines, options, cpu));
  SMGATE_TRY(device->set_up(options.tuning, device->pipelines_for(options.tuning)));
  device->resume({});
  device->reviver_ = std::jthread(std::bind_front(&Device::revive_until, device.get()));
  return device;
}

Device::Device(Target target, size_t usual_pipelines, const GpuOptions& options,
               const cpu::HashKernels& cpu)
    : target_(std::move(target)),
      usual_pipelines_(usual_pipelines),
      timeout_(options.timeout),
      first_rest_(options.rest),
      cpu_(cpu),
      tuning_(options.tuning),
      rest_(options.rest) {}

size_t Device::pipelines_for(const GpuTuning& tuning) const {
  return tuning.streams != 0 ? tuning.streams : usual_pipelines_;
}

Status Device::set_up(const GpuTuning& tuning, size_t pipelines) {
  while (pipelines_.size() > pipelines) pipelines_.pop_back();
  if (!pipelines_.empty()) SMGATE_TRY(check_known_answers(*pipelines_[0], cpu_, tuning.launch));
  while (pipelines_.size() < pipelines) {
    SMGATE_ASSIGN(auto pipeline, Pipeline::open(target_, Capacity(), timeout_));
    Pipeline& added = *pipelines_.emplace_back(std::move(pipeline));
    SMGATE_TRY(check_known_answers(added, cpu_, tuning.launch));
  }
  return tuning.min_batch_bytes || crossover_ ? Status() : measure_crossover(tuning.launch);
}

Status Device::measure_crossover(const LaunchShape& launch) {
  Pipeline& pipeline = *pipelines_.front();
  const auto on_cpu = [&](std::span<IntegrityJob> jobs) {
    settle_on_cpu(cpu_, jobs);
    return Status();
  };
  const auto on_device = [&](std::span<IntegrityJob> jobs) {
    return pipeline.run(pipeline.sort(jobs), launch);
  };
  Crossover crossover;
  SMGATE_ASSIGN(crossover.cpu, Cost::measure(on_cpu));
  SMGATE_ASSIGN(crossover.device, Cost::measure(on_device));

  const auto fewest = crossover.break_even(8192 / kBlockBytes + 1, Capacity().lanes);
  const std::scoped_lock lock(mutex_);
  crossover_ = crossover;
  measured_ = fewest ? "beats the CPU from " + std::to_string(*fewest) + " messages of 8 KiB"
                     : "does not beat the CPU on messages of 8 KiB";
  return {};
}

Status Device::prepare(const GpuTuning& tuning, bool adopt) {
  const std::scoped_lock upkeep(upkeep_);
  std::unique_lock lock(mutex_);
  paused_ = true;
  returned_.wait(lock, [this] { return lent_ == 0; });
  if (resting_because_) {
    paused_ = false;
    if (adopt) tuning_ = tuning;
    return {};
  }
  lock.unlock();
  const Status ready = set_up(tuning, adopt ? pipelines_for(tuning) : pipelines_.size());
  if (ready && adopt) {
    const std::scoped_lock again(mutex_);
    tuning_ = tuning;
  }
  resume(ready);
  if (ready) return {};
  return kGpuUnavailable(target_.name + " cannot work that way: " + ready.error().message + ".");
}

/// Lends the pipelines out again after upkeep, or rests if that failed.
void Device::resume(const Status& health) {
  const std::scoped_lock lock(mutex_);
  paused_ = false;
  idle_.clear();
  if (health) {
    for (const auto& pipeline : pipelines_) idle_.push_back(pipeline.get());
    resting_because_.reset();
  } else {
    resting_because_ = health.error().message;
    returned_.notify_all();
  }
}

Result<Device::Outcome> Device::try_check(std::span<IntegrityJob> jobs, const Load& load,
                                          const GpuTuning& tuning) {
  Pipeline* pipeline = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    if (resting_because_) return Outcome{Answer::kResting};
    if (!tuning.min_batch_bytes && (!crossover_ || !crossover_->may_gain(load))) {
      return Outcome{Answer::kTooSmall};
    }
    if (paused_ || idle_.empty()) return Outcome{Answer::kBusy};
    pipeline = idle_.back();
    idle_.pop_back();
    ++lent_;
  }
  Result<Outcome> outcome = check_with(*pipeline, jobs, tuning);
  give_back(pipeline, outcome);
  if (outcome) return outcome;

  forget_verdicts(jobs);
  Error fault = outcome.error();
  fault.message = "The CPU is redoing a batch, and " + target_.name +
                  " will rest and be tried again: " + fault.message;
  return fault;
}

Result<Device::Outcome> Device::check_with(Pipeline& pipeline, std::span<IntegrityJob> jobs,
                                           const GpuTuning& tuning) const {
  const std::span<const Entry> sorted = pipeline.sort(jobs);
  const std::span<const Entry> share =
      !tuning.min_batch_bytes && crossover_ ? crossover_->device_share(sorted) : sorted;
  if (share.empty()) return Outcome{Answer::kTooSmall};
  SMGATE_TRY(pipeline.run(share, tuning.launch));

  const auto count_intact = [&] {
    return std::ranges::count_if(share, [](const Entry& entry) { return entry.job->intact; });
  };
  const auto by_the_device = count_intact();
  settle_on_cpu(cpu_, jobs);
  if (count_intact() != by_the_device) return kDeviceWrong("it refused a message that is intact");
  Outcome outcome{Answer::kTaken, share.size()};
  for (const Entry& entry : share) outcome.bytes += size_of(entry.job->message);
  return outcome;
}

void Device::give_back(Pipeline* pipeline, const Result<Outcome>& outcome) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(pipeline);
  --lent_;
  if (!outcome) {
    resting_because_ = outcome.error().message;
    ++done_.faults;
  } else if (outcome->answer == Answer::kTaken) {
    ++done_.batches;
    done_.messages += outcome->messages;
    done_.bytes += outcome->bytes;
    if (!resting_because_) rest_ = first_rest_;
  }
  if (resting_because_ || paused_) returned_.notify_all();
}

Status Device::reopen() {
  // Freeing what a hung device still uses would hang this thread, and then the process's exit.
  if (std::ranges::any_of(pipelines_, [](const auto& pipeline) { return pipeline->busy(); })) {
    return kDeviceTimedOut("it has still not answered");
  }
  pipelines_.clear();
  SMGATE_TRY(status_of(target_.backend->forget(target_.index)));
  return set_up(tuning_, pipelines_for(tuning_));
}

void Device::revive_until(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kLongestRest = std::chrono::minutes(5);
  std::unique_lock lock(mutex_);
  while (returned_.wait(lock, stop, [&] { return resting_because_ && lent_ == 0; })) {
    returned_.wait_for(lock, stop, rest_, [] { return false; });
    if (stop.stop_requested()) return;
    rest_ = std::min(2 * rest_, kLongestRest);
    lock.unlock();
    {
      const std::scoped_lock upkeep(upkeep_);
      resume(reopen());
    }
    lock.lock();
  }
}

GpuDeviceState Device::state() const {
  const std::scoped_lock lock(mutex_);
  GpuDeviceState state = done_;
  state.name = target_.name;
  state.resting_because = resting_because_;
  state.streams = pipelines_for(tuning_);
  return state;
}

std::string Device::description() const {
  const std::scoped_lock lock(mutex_);
  std::string state = measured_;
  if (resting_because_) {
    state = "is resting (" + *resting_because_ + ")";
  } else if (tuning_.min_batch_bytes) {
    state = "takes batches from " + std::to_string(*tuning_.min_batch_bytes) + " bytes";
  }
  return target_.name + " " + state + " and has checked " + std::to_string(done_.messages) +
         " messages";
}

}  // namespace smgate::engine::gpu
