#include "engine/gpu/crossover.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <vector>

namespace smgate::engine::gpu {

double Cost::of(const Load& load) const {
  if (load.jobs == 0) return 0;
  return per_call + per_job * static_cast<double>(load.jobs) +
         per_block * static_cast<double>(load.blocks) +
         per_serial_block * static_cast<double>(load.longest);
}

Result<Cost> Cost::fit(const Timer& time) {
  constexpr uint64_t kMany = 2048;
  constexpr uint64_t kLong = 256;
  constexpr uint64_t kMedium = 32;
  SMGATE_ASSIGN(const double one_short, time(1, 1));
  SMGATE_ASSIGN(const double one_long, time(1, kLong));
  SMGATE_ASSIGN(const double many_short, time(kMany, 1));
  SMGATE_ASSIGN(const double many_medium, time(kMany, kMedium));
  const double one_more_block = (one_long - one_short) / (kLong - 1);
  const double one_more_block_each = (many_medium - many_short) / (kMedium - 1);

  // Noise can make a small term negative.
  Cost cost;
  cost.per_block = std::max(0.0, (one_more_block_each - one_more_block) / (kMany - 1));
  cost.per_serial_block = std::max(0.0, one_more_block - cost.per_block);
  cost.per_job = std::max(0.0, (many_short - one_short) / (kMany - 1) - cost.per_block);
  cost.per_call = std::max(0.0, one_short - cost.of({1, 1, 1}));
  return cost;
}

Result<Cost> Cost::measure(const Check& check) {
  return fit([&](uint64_t count, uint64_t blocks_each) -> Result<double> {
    constexpr size_t kLeastPadding = 9;
    const size_t size = blocks_each * kBlockBytes - kLeastPadding;
    const Bytes data(count * size, 'x');
    std::vector<IntegrityJob> jobs(count);
    for (size_t i = 0; i < count; ++i) jobs[i].message[0] = ByteView(data).subspan(i * size, size);

    double best = std::numeric_limits<double>::max();
    for (int run = 0; run < 3; ++run) {
      const auto start = std::chrono::steady_clock::now();
      SMGATE_TRY(check(jobs));
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      best = std::min(best, taken.count());
    }
    return best;
  });
}

bool Crossover::may_gain(const Load& load) const { return device.per_call < cpu.of(load); }

std::span<const Entry> Crossover::device_share(std::span<const Entry> sorted) const {
  if (sorted.empty()) return sorted;
  Load kept{sorted.size(), 0, sorted.front().blocks};
  for (const Entry& entry : sorted) kept.blocks += entry.blocks;

  double least = cpu.of(kept);
  size_t best = 0;
  for (Load sent; kept.jobs != 0;) {
    const uint64_t blocks = sorted[--kept.jobs].blocks;
    kept.blocks -= blocks;
    sent = {sent.jobs + 1, sent.blocks + blocks, blocks};
    if (const double time = cpu.of(kept) + device.of(sent); time < least) {
      least = time;
      best = sent.jobs;
    }
  }
  return sorted.last(best);
}

std::optional<uint64_t> Crossover::break_even(uint64_t blocks_each, uint64_t most) const {
  for (uint64_t jobs = 1; jobs <= most; ++jobs) {
    const Load load{jobs, jobs * blocks_each, blocks_each};
    if (device.of(load) < cpu.of(load)) return jobs;
  }
  return std::nullopt;
}

}  // namespace smgate::engine::gpu
