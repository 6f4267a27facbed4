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

Result<std::unique_ptr<Checker>> Checker::open(const GpuOptions& options,
                                               const cpu::HashKernels& cpu) {
  std::unique_ptr<Checker> checker(new Checker(options, cpu));
  if (options.use == GpuUse::kOff) {
    checker->problems_.emplace_back("GPUs are turned off");
  } else {
    checker->open_devices(options);
  }
  if (options.use == GpuUse::kRequired && checker->devices_.empty()) {
    return kGpuUnavailable(
        "A GPU is required, and none can be used: " + joined(checker->problems_) +
        R"(. Install its driver and plugin, or set engine.gpu to "auto".)");
  }
  return checker;
}

Checker::Checker(const GpuOptions& options, const cpu::HashKernels& cpu)
    : cpu_(cpu), min_batch_bytes_(options.min_batch_bytes.value_or(0)) {}

Checker::~Checker() = default;

void Checker::open_devices(const GpuOptions& options) {
  Discovery found = discover(options.plugins.empty() ? program_folder().string() : options.plugins);
  problems_ = std::move(found.problems);
  for (const Target& target : found.targets) {
    const size_t pipelines = std::clamp<size_t>(
        std::thread::hardware_concurrency() / found.targets.size(), 2, kMostPipelines);
    if (auto device = Device::open(target, pipelines, options, cpu_)) {
      devices_.push_back(*std::move(device));
    } else {
      problems_.push_back(target.name + " is not used: " + device.error().message);
    }
  }
}

void Checker::check(std::span<IntegrityJob> jobs, const GpuFaultHandler& on_fault) {
  forget_verdicts(jobs);
  if (devices_.empty() || bytes_in(jobs) < min_batch_bytes_) return settle_on_cpu(cpu_, jobs);
  while (!jobs.empty()) {
    const std::span<IntegrityJob> part =
        jobs.first(std::min<size_t>(jobs.size(), Capacity().lanes));
    if (!try_devices(part, on_fault)) settle_on_cpu(cpu_, part);
    jobs = jobs.subspan(part.size());
  }
}

bool Checker::try_devices(std::span<IntegrityJob> jobs, const GpuFaultHandler& on_fault) {
  const Load load = load_of(jobs);
  const size_t first = turn_++;
  for (size_t i = 0; i < devices_.size(); ++i) {
    const Result<bool> done = devices_[(first + i) % devices_.size()]->try_check(jobs, load);
    if (!done && on_fault) on_fault(done.error().reason, done.error().message);
    // A batch that met a fault goes to the CPU, so it waits out one time-out at the most.
    if (!done || *done) return done.ok();
  }
  return false;
}

std::string Checker::description() const {
  if (devices_.empty()) return "Integrity checks run on the CPU: " + joined(problems_) + ".";
  std::vector<std::string> clauses;
  clauses.reserve(devices_.size() + problems_.size());
  for (const auto& device : devices_) clauses.push_back(device->description());
  clauses.insert(clauses.end(), problems_.begin(), problems_.end());
  return "Devices for integrity checks: " + joined(clauses) + ".";
}

}  // namespace smgate::engine::gpu
