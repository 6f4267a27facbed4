// The kernels alone, over the paper's sweep of threads and blocks.

#include <cstdio>

#include "engine/gpu/bench/bench.h"

namespace smgate::engine::gpu::bench {
namespace {

struct Grid {
  uint32_t blocks_per_multiprocessor;
  uint32_t threads;
};

constexpr std::array<Grid, 7> kGrids{
    {{1, 256}, {1, 512}, {1, 768}, {1, 1024}, {2, 1024}, {4, 1024}, {8, 1024}}};
constexpr std::array kVariants{Variant::kPlain, Variant::kFused, Variant::kNative,
                               Variant::kInterleaved, Variant::kBothPasses};

/// Packs the whole workload as one slice, and leaves it on the device.
Result<Slicer::Packed> load_whole(const Bench& bench, const Workload& workload) {
  const std::span<const Entry> sorted = workload.sorted();
  const auto lanes = static_cast<uint32_t>(sorted.size());
  Slice whole{.lanes = lanes};
  for (const Entry& entry : sorted) whole.blocks += static_cast<uint32_t>(entry.blocks);
  std::vector<uint8_t> staging(whole.staged_bytes());
  const Slicer::Packed packed = Slicer(sorted, {UINT32_MAX, lanes, lanes}).pack(staging.data(), 0);
  SMGATE_TRY(status_of(bench.lab->load(packed.slice, staging.data())));
  return packed;
}

Status report_grid(const Bench& bench, const Sizes& sizes, const Grid& grid) {
  const uint32_t blocks = grid.blocks_per_multiprocessor * bench.target.properties.multiprocessors;
  const size_t lanes = size_t{blocks} * grid.threads;
  std::printf("%-8s %6u %7u", sizes.name, blocks, grid.threads);
  if (lanes * (sizes.most + kBlockBytes) > bench.resident_bytes) {
    std::puts("  skipped: over the limit on memory");
    return {};
  }

  Workload workload(bench.cpu, bench.pool, sizes, lanes);
  SMGATE_ASSIGN(Slicer::Packed packed, load_whole(bench, workload));
  std::vector<uint32_t> verdicts(lanes);
  for (const Variant variant : kVariants) {
    const auto run = [&]() -> Result<double> {
      float milliseconds = 0;
      packed.slice.ticket += 2;
      SMGATE_TRY(status_of(bench.lab->time_hash(variant, grid.threads, packed.slice.ticket,
                                                verdicts.data(), milliseconds)));
      if (!apply_verdicts(packed, verdicts.data())) return kDeviceWrong("a verdict made no sense");
      return milliseconds;
    };
    SMGATE_ASSIGN(const double milliseconds, best_time(bench, workload, run));
    std::printf(" %8.2f (%8.3f)", gigabytes_per_second(workload.bytes(), milliseconds),
                milliseconds);
  }
  std::puts("");
  return {};
}

}  // namespace

Status report_resident(const Bench& bench) {
  std::puts("\nDevice-resident, one message to a thread: GB/s (latency in ms)");
  std::printf("%-8s %6s %7s %19s %19s %19s %19s %19s\n", "size", "blocks", "threads", "plain",
              "+ fused, unrolled", "+ instructions", "+ interleaved", "with interleaving");
  for (const Sizes& sizes : kSizes) {
    for (const Grid& grid : kGrids) SMGATE_TRY(report_grid(bench, sizes, grid));
  }
  return {};
}

}  // namespace smgate::engine::gpu::bench
