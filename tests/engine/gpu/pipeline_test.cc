// The plugin's kernels and streams against OpenSSL, with no CPU to cover for them.

#include "engine/gpu/pipeline.h"

#include "engine/gpu/discovery.h"
#include "tests/engine/gpu/fixture.h"

namespace smgate::engine::gpu {
namespace {

using test::IntegrityCases;
using test::must;

/// So small that a slice has from one block of 128 messages to four blocks of 64.
constexpr Capacity kTiny{.lanes = 128, .blocks = 256};

class GpuPipeline : public testing::Test {
 protected:
  void expect_right_verdicts(const std::vector<size_t>& sizes, const Capacity& capacity) const {
    IntegrityCases cases(sizes);
    std::vector<Entry> sorted(cases.jobs.begin(), cases.jobs.end());
    sort_by_length(sorted);
    // The devices differ in the width of a warp.
    ASSERT_EQ(found.targets.size(), 2);
    for (const Target& target : found.targets) {
      const auto pipeline = must(Pipeline::open(target, capacity, std::chrono::minutes(1)));
      ASSERT_TRUE(test::succeeded(pipeline->run(sorted)));
      EXPECT_TRUE(cases.have_the_right_verdicts());
    }
  }

  /// tools/ci/gpu.sh sets this to the folder of a plugin that runs nvcc's PTX.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started.
  const char* other_plugins = std::getenv("SMGATE_TEST_PLUGINS");
  const test::HostRuntime runtime;
  const Discovery found = discover(other_plugins != nullptr ? other_plugins : runtime.folder());
};

TEST_F(GpuPipeline, MatchesOpenSslAtEveryLengthFrom0To300) {
  std::vector<size_t> sizes;
  for (size_t size = 0; size <= 300; ++size) sizes.insert(sizes.end(), 3, size);
  expect_right_verdicts(sizes, Capacity());
  expect_right_verdicts(sizes, kTiny);
}

TEST_F(GpuPipeline, HandlesBatchesAroundTheSizeOfATileAndOfAWave) {
  for (const size_t count : {0, 1, 31, 33, 63, 64, 65, 127, 128, 129, 257}) {
    SCOPED_TRACE(count);
    expect_right_verdicts(std::vector<size_t>(count, 55), kTiny);
    expect_right_verdicts(test::mixed_sizes(count, 600), kTiny);
  }
}

TEST_F(GpuPipeline, MixesLengthsWithAnyNumberOfSlots) {
  for (const uint32_t slots : {1, 2, 3, 5}) {
    expect_right_verdicts(test::mixed_sizes(300, 5000), {slots, 256, 2048});
  }
}

TEST_F(GpuPipeline, ChainsAMessageLongerThanAStagingBuffer) {
  const Capacity capacity{.lanes = 128, .blocks = 8192};
  expect_right_verdicts({capacity.staged_bytes() + 1, 3, 100'000, 0, 64}, capacity);
}

TEST_F(GpuPipeline, StreamsALargeMixedBatch) {
  expect_right_verdicts(test::mixed_sizes(3000, 12'000), Capacity());
}

TEST(GpuSlicer, GivesEverySliceManyLanesAndNeverOverfillsOne) {
  IntegrityCases cases(std::vector<size_t>(512, 4000));
  const std::vector<Entry> sorted(cases.jobs.begin(), cases.jobs.end());
  const Capacity capacity{.lanes = 1024, .blocks = 1024};
  std::vector<uint8_t> staging(capacity.staged_bytes());
  size_t blocks = 0;
  for (Slicer slicer(sorted, {capacity.blocks, 256, capacity.lanes}); !slicer.done();) {
    const Slice slice = slicer.pack(staging.data(), 0).slice;
    EXPECT_EQ(slice.lanes, 256);
    EXPECT_LE(slice.tiled_bytes(), capacity.blocks * kBlockBytes);
    blocks += slice.blocks;
  }
  EXPECT_EQ(blocks, 512 * 63);
}

}  // namespace
}  // namespace smgate::engine::gpu
