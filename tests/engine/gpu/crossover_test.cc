#include "engine/gpu/crossover.h"

#include "tests/engine/gpu/fixture.h"

namespace smgate::engine::gpu {
namespace {

/// Made-up machines: the device is slow to start and in one lane, and quick over many.
constexpr Crossover kModel{.cpu = {1e-6, 2e-8, 4e-8, 1e-7}, .device = {5e-5, 5e-8, 8e-9, 1.5e-6}};

size_t sent_to_device(const std::vector<size_t>& sizes) {
  test::IntegrityCases cases(sizes);
  std::vector<Entry> sorted(cases.jobs.begin(), cases.jobs.end());
  sort_by_length(sorted);
  const std::span<const Entry> share = kModel.device_share(sorted);
  EXPECT_EQ(share.data() + share.size(), sorted.data() + sorted.size());
  return share.size();
}

TEST(GpuCrossover, RecoversACostFromFourTimes) {
  const Cost fitted = test::must(Cost::fit([](uint64_t jobs, uint64_t blocks) {
    return kModel.device.of({jobs, jobs * blocks, blocks});
  }));
  EXPECT_NEAR(fitted.per_call, kModel.device.per_call, 1e-12);
  EXPECT_NEAR(fitted.per_job, kModel.device.per_job, 1e-12);
  EXPECT_NEAR(fitted.per_block, kModel.device.per_block, 1e-12);
  EXPECT_NEAR(fitted.per_serial_block, kModel.device.per_serial_block, 1e-12);
}

TEST(GpuCrossover, SendsABatchOnlyFromTheBreakEvenPoint) {
  const uint64_t fewest = kModel.break_even(129, 1000).value();
  EXPECT_EQ(fewest, 57);
  EXPECT_EQ(sent_to_device(std::vector<size_t>(fewest - 1, 8192)), 0);
  EXPECT_EQ(sent_to_device(std::vector<size_t>(fewest, 8192)), fewest);
  EXPECT_FALSE(kModel.may_gain({1, 17, 17}));
  EXPECT_TRUE(kModel.may_gain({fewest, fewest * 129, 129}));
}

TEST(GpuCrossover, KeepsAFewLongMessagesOnTheCpu) {
  std::vector<size_t> sizes(500, 2000);
  sizes.insert(sizes.begin() + 100, 2, 300'000);
  EXPECT_EQ(sent_to_device(sizes), 500);
}

}  // namespace
}  // namespace smgate::engine::gpu
