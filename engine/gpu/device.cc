#include "engine/gpu/device.h"

#include "engine/gpu/cpu_check.h"
#include "engine/gpu/known_answers.h"

namespace smgate::engine::gpu {

Result<std::unique_ptr<Device>> Device::open(Target target, size_t pipelines,
                                             const GpuOptions& options,
                                             const cpu::HashKernels& cpu) {
  std::unique_ptr<Device> device(new Device(std::move(target), pipelines, options, cpu));
  SMGATE_TRY(device->open_pipelines());
  if (options.min_batch_bytes) {
    device->threshold_ =
        "takes batches from " + std::to_string(*options.min_batch_bytes) + " bytes";
  } else {
    SMGATE_TRY(device->measure_crossover());
  }
  device->reviver_ = std::jthread(std::bind_front(&Device::revive_until, device.get()));
  return device;
}

Device::Device(Target target, size_t pipelines, GpuOptions options, const cpu::HashKernels& cpu)
    : target_(std::move(target)),
      pipeline_count_(pipelines),
      options_(std::move(options)),
      cpu_(cpu),
      rest_(options_.rest) {}

Status Device::open_pipelines() {
  while (pipelines_.size() < pipeline_count_) {
    SMGATE_ASSIGN(auto pipeline, Pipeline::open(target_, Capacity(), options_.timeout));
    SMGATE_TRY(check_known_answers(*pipelines_.emplace_back(std::move(pipeline)), cpu_));
  }
  const std::scoped_lock lock(mutex_);
  idle_.clear();
  for (const auto& pipeline : pipelines_) idle_.push_back(pipeline.get());
  resting_because_.reset();
  return {};
}

Status Device::measure_crossover() {
  Pipeline& pipeline = *pipelines_.front();
  const auto on_cpu = [&](std::span<IntegrityJob> jobs) {
    settle_on_cpu(cpu_, jobs);
    return Status();
  };
  const auto on_device = [&](std::span<IntegrityJob> jobs) {
    return pipeline.run(pipeline.sort(jobs));
  };
  Crossover& crossover = crossover_.emplace();
  SMGATE_ASSIGN(crossover.cpu, Cost::measure(on_cpu));
  SMGATE_ASSIGN(crossover.device, Cost::measure(on_device));

  const auto fewest = crossover.break_even(8192 / kBlockBytes + 1, Capacity().lanes);
  threshold_ = fewest ? "beats the CPU from " + std::to_string(*fewest) + " messages of 8 KiB"
                      : "does not beat the CPU on messages of 8 KiB";
  return {};
}

Result<bool> Device::try_check(std::span<IntegrityJob> jobs, const Load& load) {
  if (crossover_ && !crossover_->may_gain(load)) return false;
  Pipeline* pipeline = borrow();
  if (pipeline == nullptr) return false;
  const Result<size_t> sent = check_with(*pipeline, jobs);
  give_back(pipeline, sent);
  if (sent) return *sent != 0;

  forget_verdicts(jobs);
  Error fault = sent.error();
  fault.message = "The CPU is redoing a batch, and " + target_.name +
                  " will rest and be tried again: " + fault.message;
  return fault;
}

/// The number of jobs that went to the device. If that is none, the jobs are untouched.
Result<size_t> Device::check_with(Pipeline& pipeline, std::span<IntegrityJob> jobs) const {
  const std::span<const Entry> sorted = pipeline.sort(jobs);
  const std::span<const Entry> share = crossover_ ? crossover_->device_share(sorted) : sorted;
  if (share.empty()) return size_t{0};
  SMGATE_TRY(pipeline.run(share));

  const auto count_intact = [&] {
    return std::ranges::count_if(share, [](const Entry& entry) { return entry.job->intact; });
  };
  const auto by_the_device = count_intact();
  settle_on_cpu(cpu_, jobs);
  if (count_intact() != by_the_device) return kDeviceWrong("it refused a message that is intact");
  return share.size();
}

Pipeline* Device::borrow() {
  const std::scoped_lock lock(mutex_);
  if (resting_because_ || idle_.empty()) return nullptr;
  Pipeline* pipeline = idle_.back();
  idle_.pop_back();
  ++lent_;
  return pipeline;
}

void Device::give_back(Pipeline* pipeline, const Result<size_t>& outcome) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(pipeline);
  --lent_;
  if (!outcome) resting_because_ = outcome.error().message;
  if (outcome) checked_ += *outcome;
  if (resting_because_) {
    returned_.notify_one();
  } else if (*outcome != 0) {
    rest_ = options_.rest;
  }
}

Status Device::reopen() {
  // Freeing what a hung device still uses would hang this thread, and then the process's exit.
  if (std::ranges::any_of(pipelines_, [](const auto& pipeline) { return pipeline->busy(); })) {
    return kDeviceTimedOut("it has still not answered");
  }
  pipelines_.clear();
  SMGATE_TRY(status_of(target_.backend->forget(target_.index)));
  return open_pipelines();
}

void Device::revive_until(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kLongestRest = std::chrono::minutes(5);
  std::unique_lock lock(mutex_);
  while (returned_.wait(lock, stop, [&] { return resting_because_ && lent_ == 0; })) {
    returned_.wait_for(lock, stop, rest_, [] { return false; });
    if (stop.stop_requested()) return;
    rest_ = std::min(2 * rest_, kLongestRest);
    lock.unlock();
    const Status reopened = reopen();
    lock.lock();
    if (!reopened) resting_because_ = reopened.error().message;
  }
}

std::string Device::description() const {
  const std::scoped_lock lock(mutex_);
  const std::string state =
      resting_because_ ? "is resting (" + *resting_because_ + ")" : threshold_;
  return target_.name + " " + state + " and has checked " + std::to_string(checked_) + " messages";
}

}  // namespace smgate::engine::gpu
