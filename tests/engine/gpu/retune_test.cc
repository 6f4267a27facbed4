// `Engine::retune`, `fork` and `gpu_state`, on the host test runtime.

#include "engine/engine.h"
#include "tests/engine/gpu/fixture.h"

namespace smgate::engine {
namespace {

class GpuRetune : public testing::Test {
 protected:
  Engine start() {
    return test::must(
        Engine::create({.gpu = {GpuUse::kAuto, runtime.folder(), tuning, std::chrono::minutes(1),
                                std::chrono::milliseconds(20)}}));
  }

  /// The messages of one batch that went to a device.
  uint64_t check(const Engine& engine) {
    const uint64_t before = total(engine, &GpuDeviceState::messages);
    engine.check(cases.jobs);
    EXPECT_TRUE(cases.have_the_right_verdicts());
    return total(engine, &GpuDeviceState::messages) - before;
  }

  static uint64_t total(const Engine& engine, uint64_t GpuDeviceState::* count) {
    uint64_t sum = 0;
    for (const GpuDeviceState& device : engine.gpu_state().devices) sum += device.*count;
    return sum;
  }

  static bool is_well(const Engine& engine) {
    return std::ranges::none_of(engine.gpu_state().devices,
                                [](const auto& device) { return !!device.resting_because; });
  }

  const test::HostRuntime runtime;
  GpuTuning tuning{.min_batch_bytes = 1, .streams = 1};
  test::IntegrityCases cases{std::vector<size_t>(100, 500)};
};

TEST_F(GpuRetune, SaysWhyThereIsNoDevice) {
  EXPECT_EQ(test::must(Engine::create()).gpu_state().absence, GpuAbsence::kTurnedOff);
  runtime.inject("no_driver");
  EXPECT_EQ(start().gpu_state().absence, GpuAbsence::kNoDevice);
  runtime.inject("say_no");
  EXPECT_EQ(start().gpu_state().absence, GpuAbsence::kFailedTests);
  std::filesystem::remove(runtime.plugin());
  EXPECT_EQ(start().gpu_state().absence, GpuAbsence::kNoPlugin);
}

TEST_F(GpuRetune, MovesTheCrossoverAndCountsWhereTheBytesWent) {
  const Engine engine = start();
  EXPECT_EQ(check(engine), 100);
  tuning.min_batch_bytes = 50'001;
  test::must(engine.retune(0, tuning));
  EXPECT_EQ(check(engine), 0);
  EXPECT_EQ(total(engine, &GpuDeviceState::bytes), 50'000);
  EXPECT_EQ(engine.gpu_state().cpu_bytes, 50'000);
  EXPECT_EQ(engine.gpu_state().batches_too_small, 1);

  tuning.min_batch_bytes.reset();
  test::must(engine.retune(0, tuning));
  EXPECT_TRUE(test::mentions(engine.gpu_description(), "messages of 8 KiB"));
  check(engine);
}

TEST_F(GpuRetune, LaunchesInTheShapeThatItIsGiven) {
  const Engine engine = start();
  // Too long for one slice, so that the width of a wave shows in the first launch.
  cases = test::IntegrityCases(std::vector<size_t>(600, 8000));
  const auto first_hash_under = [&](LaunchShape launch) {
    tuning.launch = launch;
    test::must(engine.retune(0, tuning));
    runtime.record_launches();
    EXPECT_EQ(check(engine), 600);
    return runtime.launches().at(1);
  };
  using Launch = std::pair<uint32_t, uint32_t>;
  const uint32_t multiprocessors = first_hash_under({64, 1}).first;
  EXPECT_EQ(first_hash_under({64, 2}), Launch(2 * multiprocessors, 64));
  EXPECT_EQ(first_hash_under({1024, 1}), Launch(1, 1024));
}

TEST_F(GpuRetune, LetsAsManyBatchesOnADeviceAsItHasStreams) {
  const Engine engine = start();
  for (const size_t streams : {3, 2}) {
    tuning.streams = streams;
    test::must(engine.retune(0, tuning));
    const uint64_t busy = engine.gpu_state().batches_all_busy;
    const uint64_t batches = total(engine, &GpuDeviceState::batches);
    runtime.inject("hang");
    std::vector<std::jthread> callers(8);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        test::IntegrityCases own({100, 200, 300});
        engine.check(own.jobs);
        EXPECT_TRUE(own.have_the_right_verdicts());
      });
    }
    EXPECT_TRUE(test::eventually(
        [&] { return engine.gpu_state().batches_all_busy - busy == 8 - 2 * streams; }));
    runtime.heal();
    callers.clear();
    EXPECT_EQ(total(engine, &GpuDeviceState::batches) - batches, 2 * streams);
  }
}

TEST_F(GpuRetune, ChangesNothingIfOneDeviceCannotFollow) {
  const Engine engine = start();
  runtime.inject("no_memory 1");
  const Status retuned = engine.retune(0, {.min_batch_bytes = 1 << 20, .streams = 2});
  ASSERT_TRUE(test::failed_with(retuned, kGpuUnavailable));
  EXPECT_TRUE(test::mentions(retuned.error().message, "host:1"));
  EXPECT_EQ(check(engine), 100);
  runtime.heal();
  ASSERT_TRUE(test::eventually([&] { return is_well(engine); }));
  for (const GpuDeviceState& device : engine.gpu_state().devices) EXPECT_EQ(device.streams, 1);
}

TEST_F(GpuRetune, ReachesARestingDeviceWhenItComesBack) {
  const Engine engine = start();
  runtime.inject("crash");
  for (int i = 0; i < 2; ++i) EXPECT_EQ(check(engine), 0);
  EXPECT_EQ(total(engine, &GpuDeviceState::faults), 2);
  tuning.streams = 2;
  test::must(engine.retune(0, tuning));
  runtime.heal();
  ASSERT_TRUE(test::eventually([&] { return is_well(engine); }));
  EXPECT_EQ(engine.gpu_state().devices.at(1).streams, 2);
  EXPECT_EQ(check(engine), 100);
}

TEST_F(GpuRetune, LosesNoVerdictWhileBatchesRun) {
  const Engine engine = start();
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&](const std::stop_token& stop) {
      for (test::IntegrityCases own(test::mixed_sizes(70, 1000)); !stop.stop_requested();) {
        engine.check(own.jobs);
        EXPECT_TRUE(own.have_the_right_verdicts());
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
  }
  for (uint32_t i = 0; i < 4; ++i) {
    const uint64_t before = total(engine, &GpuDeviceState::batches);
    EXPECT_TRUE(engine.retune(0, {1, 1 + i % 2, {64 * i, 1 + i}}));
    EXPECT_TRUE(test::eventually([&] { return total(engine, &GpuDeviceState::batches) > before; }));
  }
  EXPECT_EQ(total(engine, &GpuDeviceState::faults), 0);
}

TEST_F(GpuRetune, AForkSharesTheDevicesButNotTheTuning) {
  const Engine engine = start();
  const Engine fork = engine.fork(0);
  EXPECT_EQ(check(fork), 100);
  test::must(fork.retune(0, {.min_batch_bytes = 1 << 20, .streams = 3}));
  EXPECT_EQ(check(fork), 0);
  EXPECT_EQ(check(engine), 100);
  EXPECT_EQ(engine.gpu_state().devices.at(0).streams, 1);
  EXPECT_EQ(engine.gpu_state().cpu_bytes, 0);
}

}  // namespace
}  // namespace smgate::engine
