#include "engine/gpu/checker.h"

#include "engine/gpu/cpu_check.h"
#include "engine/gpu/device.h"
#include "engine/gpu/discovery.h"

namespace smgate::engine::gpu {
namespace {

std::string joined(const std::vector<std::string>& clauses) {
  std::string text;
  for (const std::string& clause : clauses) text += (text.empty() ? "" : "; ") + clause;
  return text;
}

size_t bytes_in(std::span<const IntegrityJob> jobs) {
  size_t bytes = 0;
  for (const IntegrityJob& job : jobs) bytes += size_of(job.message);
  return bytes;
}

Load load_of(std::span<IntegrityJob> jobs) {
  Load load{.jobs = jobs.size()};
  for (IntegrityJob& job : jobs) {
    const uint64_t blocks = Entry(job).blocks;
    load.blocks += blocks;
    load.longest = std::max(load.longest, blocks);
  }
  return load;
}

}  // namespace

struct Checker::Fleet {
  Fleet(const GpuOptions& options, const cpu::HashKernels& cpu) {
    if (options.use == GpuUse::kOff) {
      absence = GpuAbsence::kTurnedOff;
      problems.emplace_back("GPUs are turned off");
      return;
    }
    Discovery found =
        discover(options.plugins.empty() ? plugin_folder().string() : options.plugins);
    problems = std::move(found.problems);
    for (const Target& target : found.targets) {
      const size_t pipelines = std::clamp<size_t>(
          std::thread::hardware_concurrency() / found.targets.size(), 2, kMostPipelines);
      if (auto device = Device::open(target, pipelines, options, cpu)) {
        devices.push_back(*std::move(device));
      } else {
        problems.push_back(target.name + " is not used: " + device.error().message);
      }
    }
    if (!found.has_plugin) {
      absence = GpuAbsence::kNoPlugin;
    } else if (devices.empty()) {
      absence = found.targets.empty() ? GpuAbsence::kNoDevice : GpuAbsence::kFailedTests;
    }
  }

  std::vector<std::unique_ptr<Device>> devices;
  std::vector<std::string> problems;
  GpuAbsence absence = GpuAbsence::kNone;
};

Result<std::unique_ptr<Checker>> Checker::open(const GpuOptions& options,
                                               const cpu::HashKernels& cpu) {
  auto fleet = std::make_shared<Fleet>(options, cpu);
  if (options.use == GpuUse::kRequired && fleet->devices.empty()) {
    return kGpuUnavailable("A GPU is required, and none can be used: " + joined(fleet->problems) +
                           R"(. Install its driver and plugin, or set engine.gpu to "auto".)");
  }
  return std::unique_ptr<Checker>(
      new Checker(std::move(fleet), cpu, options.tuning, /*is_fork=*/false));
}

std::unique_ptr<Checker> Checker::fork() const {
  return std::unique_ptr<Checker>(new Checker(fleet_, cpu_, tuning(), /*is_fork=*/true));
}

GpuTuning Checker::tuning() const {
  const std::scoped_lock lock(mutex_);
  return tuning_;
}

Status Checker::retune(const GpuTuning& wanted) {
  const GpuTuning before = tuning();
  if (wanted == before) return {};
  const auto& devices = fleet_->devices;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (Status ready = devices[i]->prepare(wanted, !is_fork_); !ready) {
      // One that cannot go back rests, and comes back as it was.
      for (size_t k = 0; k < i; ++k) static_cast<void>(devices[k]->prepare(before, !is_fork_));
      return ready;
    }
  }
  const std::scoped_lock lock(mutex_);
  tuning_ = wanted;
  return {};
}

void Checker::check(std::span<IntegrityJob> jobs, const GpuFaultHandler& on_fault) {
  forget_verdicts(jobs);
  size_t on_cpu = bytes_in(jobs);
  if (fleet_->devices.empty() || jobs.empty()) {
    settle_on_cpu(cpu_, jobs);
  } else if (const GpuTuning now = tuning(); on_cpu < now.min_batch_bytes.value_or(0)) {
    ++too_small_;
    settle_on_cpu(cpu_, jobs);
  } else {
    while (!jobs.empty()) {
      const size_t count = std::min<size_t>(jobs.size(), Capacity().lanes);
      on_cpu -= try_devices(jobs.first(count), now, on_fault);
      jobs = jobs.subspan(count);
    }
  }
  cpu_bytes_.fetch_add(on_cpu, std::memory_order_relaxed);
}

/// Gives every job its verdict, and returns the bytes that a device checked.
size_t Checker::try_devices(std::span<IntegrityJob> jobs, const GpuTuning& tuning,
                            const GpuFaultHandler& on_fault) {
  using Answer = Device::Answer;
  const auto& devices = fleet_->devices;
  const Load load = load_of(jobs);
  const size_t first = turn_++;
  Answer why = Answer::kResting;
  for (size_t i = 0; i < devices.size(); ++i) {
    const auto outcome = devices[(first + i) % devices.size()]->try_check(jobs, load, tuning);
    if (!outcome) {
      // A batch that met a fault goes to the CPU, so it waits out one time-out at the most.
      if (on_fault) on_fault(outcome.error().reason, outcome.error().message);
      break;
    }
    if (outcome->answer == Answer::kTaken) return outcome->bytes;
    why = std::max(why, outcome->answer);
  }
  if (why == Answer::kResting) ++all_resting_;
  if (why == Answer::kBusy) ++all_busy_;
  if (why == Answer::kTooSmall) ++too_small_;
  settle_on_cpu(cpu_, jobs);
  return 0;
}

GpuState Checker::state() const {
  GpuState state{.absence = fleet_->absence,
                 .problems = joined(fleet_->problems),
                 .cpu_bytes = cpu_bytes_.load(),
                 .batches_too_small = too_small_.load(),
                 .batches_all_busy = all_busy_.load(),
                 .batches_all_resting = all_resting_.load()};
  for (const auto& device : fleet_->devices) state.devices.push_back(device->state());
  return state;
}

std::string Checker::description() const {
  const auto& [devices, problems, absence] = *fleet_;
  if (absence != GpuAbsence::kNone) {
    return "Integrity checks run on the CPU: " + joined(problems) + ".";
  }
  std::vector<std::string> clauses;
  clauses.reserve(devices.size() + problems.size());
  for (const auto& device : devices) clauses.push_back(device->description());
  clauses.insert(clauses.end(), problems.begin(), problems.end());
  return "Devices for integrity checks: " + joined(clauses) + ".";
}

}  // namespace smgate::engine::gpu
