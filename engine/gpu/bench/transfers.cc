// From the host's memory to verdicts, beside the bus and the CPU.

#include <cstdio>
#include <future>
#include <thread>

#include "engine/gpu/bench/bench.h"

namespace smgate::engine::gpu::bench {
namespace {

using Pipelines = std::vector<std::unique_ptr<Pipeline>>;

Result<double> time_of(const std::function<Status()>& work) {
  const auto start = std::chrono::steady_clock::now();
  SMGATE_TRY(work());
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

/// A workload that is packed already, in as many pinned buffers as it takes.
class Pinned {
 public:
  Status pack(const Target& target, const Workload& workload) {
    Capacity capacity{.slots = 0};
    const Slicer::Shape shape{capacity.blocks, wave_lanes(target.properties), capacity.lanes};
    std::vector<uint8_t> scratch(capacity.staged_bytes());
    for (Slicer slicer(workload.sorted(), shape); !slicer.done(); ++capacity.slots) {
      slicer.pack(scratch.data(), 0);
    }
    SMGATE_ASSIGN(channel_, target.open(capacity));
    Slicer slicer(workload.sorted(), shape);
    for (uint32_t slot = 0; slot < capacity.slots; ++slot) {
      slices_.push_back(slicer.pack(channel_->staging(slot), 0));
    }
    return {};
  }

  /// With no more than `in_flight` slices on their way at once.
  Status stream(uint32_t in_flight) {
    for (uint32_t step = 0; step < slices_.size() + in_flight; ++step) {
      if (step >= in_flight) {
        SMGATE_TRY(collect(*channel_, step - in_flight, slices_[step - in_flight], kPatience));
      }
      if (step < slices_.size()) {
        slices_[step].slice.ticket = ticket_ += 2;
        SMGATE_TRY(status_of(channel_->submit(step, slices_[step].slice, /*block_threads=*/0)));
      }
    }
    return {};
  }

 private:
  std::unique_ptr<Channel> channel_;
  std::vector<Slicer::Packed> slices_;
  uint32_t ticket_ = 0;
};

/// Gives each of the threads an equal part of the jobs, in batches that a pipeline can sort.
Status share_out(std::span<IntegrityJob> jobs, size_t threads,
                 const std::function<Status(size_t thread, std::span<IntegrityJob>)>& check) {
  const auto work = [&](size_t thread) -> Status {
    const size_t end = jobs.size() * (thread + 1) / threads;
    for (size_t at = jobs.size() * thread / threads; at < end; at += Capacity().lanes) {
      SMGATE_TRY(check(thread, jobs.subspan(at, std::min<size_t>(end - at, Capacity().lanes))));
    }
    return {};
  };
  std::vector<std::future<Status>> parts;
  parts.reserve(threads);
  for (size_t i = 0; i < threads; ++i) parts.push_back(std::async(std::launch::async, work, i));
  for (auto& part : parts) SMGATE_TRY(part.get());
  return {};
}

Status report_sizes(const Bench& bench, const Sizes& sizes, const Pipelines& pipelines,
                    double bus_rate) {
  constexpr size_t kMostJobs = size_t{1} << 20;
  const size_t mean = sizes.least == sizes.most ? sizes.most : sizes.most / 8;
  Workload workload(bench.cpu, bench.pool, sizes, std::min(bench.streamed_bytes / mean, kMostJobs));
  Pinned pinned;
  SMGATE_TRY(pinned.pack(bench.target, workload));

  const auto on_device = [&](size_t thread, std::span<IntegrityJob> jobs) {
    return pipelines[thread]->run(pipelines[thread]->sort(jobs));
  };
  const auto on_cpu = [&](size_t /*thread*/, std::span<IntegrityJob> jobs) {
    bench.cpu.check(jobs);
    return Status();
  };
  const std::pair<const char*, std::function<Status()>> ways[] = {
      {"pinned, no overlap", [&] { return pinned.stream(1); }},
      {"pinned, + streams", [&] { return pinned.stream(Capacity().slots); }},
      {"whole path, 1 thread", [&] { return share_out(workload.jobs(), 1, on_device); }},
      {"whole path, all threads",
       [&] { return share_out(workload.jobs(), pipelines.size(), on_device); }},
      {"CPU engine, 1 thread", [&] { return share_out(workload.jobs(), 1, on_cpu); }},
      {"CPU engine, all threads",
       [&] { return share_out(workload.jobs(), pipelines.size(), on_cpu); }}};
  for (const auto& way : ways) {
    SMGATE_ASSIGN(const double milliseconds,
                  best_time(bench, workload, [&] { return time_of(way.second); }));
    const double rate = gigabytes_per_second(workload.bytes(), milliseconds);
    std::printf("%-8s %9zu %-24s %8.2f %10.3f %9.0f%%\n", sizes.name, workload.jobs().size(),
                way.first, rate, milliseconds, 100 * rate / bus_rate);
  }
  return {};
}

Result<double> measure_bus(const Bench& bench) {
  double best = 0;
  for (int i = 0; i < bench.runs; ++i) {
    float milliseconds = 0;
    SMGATE_TRY(status_of(bench.lab->time_copy(bench.streamed_bytes, milliseconds)));
    best = std::max(best, gigabytes_per_second(bench.streamed_bytes, milliseconds));
  }
  return best;
}

}  // namespace

Status report_transfers(const Bench& bench) {
  SMGATE_ASSIGN(const double bus_rate, measure_bus(bench));
  Pipelines pipelines(std::clamp<size_t>(std::thread::hardware_concurrency(), 1, kMostPipelines));
  for (auto& pipeline : pipelines) {
    SMGATE_ASSIGN(pipeline, Pipeline::open(bench.target, Capacity(), kPatience));
  }
  std::printf("\nWith transfers. The bus copies pinned memory at %.2f GB/s. All threads: %zu.\n",
              bus_rate, pipelines.size());
  std::printf("%-8s %9s %-24s %8s %10s %10s\n", "size", "messages", "way", "GB/s", "ms",
              "of the bus");
  for (const Sizes& sizes : kSizes) SMGATE_TRY(report_sizes(bench, sizes, pipelines, bus_rate));
  return {};
}

}  // namespace smgate::engine::gpu::bench
