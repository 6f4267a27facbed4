// `Engine::check`, with devices that are absent, well and faulty.

#include <unistd.h>

#include "engine/engine.h"
#include "tests/engine/gpu/fixture.h"

namespace smgate::engine {
namespace {

using namespace std::literals;
using test::mentions;
using test::must;

class GpuCheck : public testing::Test {
 protected:
  Engine start() {
    return must(Engine::create({.gpu = options}))
        .reporting_to([this](std::string_view name, std::string_view /*line*/) {
          const std::scoped_lock lock(mutex);
          faults.emplace_back(name);
        });
  }

  void expect_right_verdicts(const Engine& engine) {
    engine.check(cases.jobs);
    EXPECT_TRUE(cases.have_the_right_verdicts());
  }

  /// By each device.
  static std::vector<size_t> checked(const Engine& engine) {
    constexpr auto kLead = "has checked "sv;
    const std::string text = engine.gpu_description();
    std::vector<size_t> counts;
    for (size_t at = text.find(kLead); at != std::string::npos; at = text.find(kLead, at + 1)) {
      counts.push_back(std::stoul(text.substr(at + kLead.size())));
    }
    return counts;
  }

  static bool is_resting(const Engine& engine) {
    return mentions(engine.gpu_description(), "is resting");
  }

  using Counts = std::vector<size_t>;
  const test::HostRuntime runtime;
  GpuOptions options{GpuUse::kAuto,
                     runtime.folder(),
                     {.min_batch_bytes = 1},
                     /*timeout=*/1min,
                     /*rest=*/20ms};
  test::IntegrityCases cases{test::mixed_sizes(100, 2000)};
  std::mutex mutex;
  std::vector<std::string> faults;
};

TEST_F(GpuCheck, LoadsNoPluginUnlessAsked) {
  options = {.plugins = runtime.folder()};
  const Engine engine = start();
  EXPECT_EQ(engine.gpu_description(), "Integrity checks run on the CPU: GPUs are turned off.");
  EXPECT_FALSE(mentions(must(read_file("/proc/self/maps")), runtime.plugin().string()));
  cases = test::IntegrityCases(test::mixed_sizes(1000, 300));
  expect_right_verdicts(engine);
}

TEST_F(GpuCheck, SaysWhyItIsOnTheCpuAndFailsIfAGpuIsRequired) {
  const auto expect_no_device = [&](std::string_view cause) {
    options.use = GpuUse::kAuto;
    const Engine engine = start();
    EXPECT_TRUE(engine.gpu_description().starts_with("Integrity checks run on the CPU"));
    EXPECT_TRUE(mentions(engine.gpu_description(), cause));
    expect_right_verdicts(engine);
    options.use = GpuUse::kRequired;
    const Result<Engine> required = Engine::create({.gpu = options});
    ASSERT_TRUE(test::failed_with(required, kGpuUnavailable));
    EXPECT_TRUE(mentions(required.error().message, cause));
  };
  for (const auto& [fault, cause] :
       {std::pair("no_driver", "no device with a working driver"),
        std::pair("no_memory", "out of memory"), std::pair("refuse_launches", "invalid value"),
        std::pair("say_no", "known-answer test"), std::pair("say_yes", "made no sense")}) {
    runtime.inject(fault);
    expect_no_device(cause);
  }

  const test::ScratchDir other;
  options.plugins = other.path() / "absent";
  expect_no_device("cannot read");
  options.plugins = other.path();
  expect_no_device("there is no smgate-gpu-cuda.so");
  must(write_private_file(other.path() / "smgate-gpu-text.so", "text"sv, IfExists::kFail));
  expect_no_device("smgate-gpu-text.so");
  std::filesystem::copy_file(test::HostRuntime::built("smgate-lab-host.so"),
                             other.path() / "smgate-gpu-other.so");
  expect_no_device("is not from this release");
}

TEST_F(GpuCheck, RefusesAPluginThatAStrangerOwns) {
  if (::chown(runtime.plugin().c_str(), 54'321, 54'321) != 0) GTEST_SKIP() << "chown needs root";
  EXPECT_TRUE(mentions(start().gpu_description(), "must belong to root"));
}

TEST_F(GpuCheck, TakesTheDevicesInTurnAndLeavesSmallBatchesOnTheCpu) {
  options.tuning.min_batch_bytes = 5000;
  const Engine engine = start();
  EXPECT_TRUE(mentions(engine.gpu_description(), "host:1 (host test runtime, not a GPU)"));
  for (int i = 0; i < 4; ++i) expect_right_verdicts(engine);
  cases = test::IntegrityCases({4000, 900, 99});
  expect_right_verdicts(engine);
  EXPECT_EQ(checked(engine), (Counts{200, 200}));
  EXPECT_TRUE(faults.empty());
}

TEST_F(GpuCheck, CutsUpABatchOfMoreJobsThanAPipelineHolds) {
  const Engine engine = start();
  cases = test::IntegrityCases(std::vector<size_t>(33'000, 10));
  expect_right_verdicts(engine);
  EXPECT_EQ(checked(engine), (Counts{32'768, 232}));
}

TEST_F(GpuCheck, UsesTheGoodDeviceWhenAnotherFailsItsKnownAnswers) {
  runtime.inject("flip_a_bit 0");
  const Engine engine = start();
  EXPECT_TRUE(
      mentions(engine.gpu_description(), "host:0 (host test runtime, not a GPU) is not used"));
  expect_right_verdicts(engine);
  EXPECT_EQ(checked(engine), Counts{100});
}

TEST_F(GpuCheck, MeasuresTheCrossoverUnlessItIsGiven) {
  options.tuning.min_batch_bytes.reset();
  runtime.inject("no_memory 1");
  const Engine engine = start();
  EXPECT_TRUE(mentions(engine.gpu_description(), "the CPU"));
  EXPECT_TRUE(mentions(engine.gpu_description(), "messages of 8 KiB"));
  expect_right_verdicts(engine);
}

TEST_F(GpuCheck, RedoesAFaultyBatchOnTheCpuAndTriesTheDeviceAgainLater) {
  // `flip_a_bit` damages the shortest message, which must be one that is intact.
  std::vector<size_t> sizes(100, 500);
  sizes.front() = 1;
  cases = test::IntegrityCases(sizes);
  const Engine engine = start();
  for (const auto& [fault, name] :
       {std::pair("crash", "gpu_failed"), std::pair("refuse_launches", "gpu_failed"),
        std::pair("say_no", "gpu_wrong"), std::pair("say_yes", "gpu_wrong"),
        std::pair("flip_a_bit", "gpu_wrong"), std::pair("skip_kernels", "gpu_wrong")}) {
    SCOPED_TRACE(fault);
    for (int device = 0; device < 2; ++device) expect_right_verdicts(engine);
    const Counts before = checked(engine);
    runtime.inject(fault);
    for (int i = 0; i < 4; ++i) expect_right_verdicts(engine);
    EXPECT_EQ(std::exchange(faults, {}), std::vector<std::string>(2, name));
    EXPECT_EQ(checked(engine), before);
    EXPECT_TRUE(is_resting(engine));

    runtime.heal();
    ASSERT_TRUE(test::eventually([&] { return !is_resting(engine); }));
    for (int device = 0; device < 2; ++device) expect_right_verdicts(engine);
    EXPECT_EQ(checked(engine), (Counts{before[0] + 100, before[1] + 100}));
  }
}

TEST_F(GpuCheck, LosesNoVerdictToACrashInTheMiddleOfABatch) {
  options.rest = 1h;
  const Engine engine = start();
  cases = test::IntegrityCases(std::vector<size_t>(4000, 1000));
  runtime.inject("crash 0 5");
  expect_right_verdicts(engine);
  EXPECT_EQ(faults, std::vector<std::string>{"gpu_failed"});
}

TEST_F(GpuCheck, GivesUpOnAHungDeviceAndComesBackWhenItAnswers) {
  options.timeout = 1s;
  const Engine engine = start();
  runtime.inject("hang 0");
  for (int i = 0; i < 3; ++i) expect_right_verdicts(engine);
  EXPECT_EQ(faults, std::vector<std::string>{"gpu_timed_out"});
  EXPECT_EQ(checked(engine), (Counts{0, 200}));
  EXPECT_TRUE(
      test::eventually([&] { return mentions(engine.gpu_description(), "still not answered"); }));
  runtime.heal();
  EXPECT_TRUE(test::eventually([&] { return !is_resting(engine); }));
}

TEST_F(GpuCheck, ServesManyThreadsWhileDevicesFailAndReturn) {
  const Engine engine = start();
  std::vector<std::jthread> threads(5);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      for (test::IntegrityCases own(test::mixed_sizes(70, 1000)); !stop.stop_requested();) {
        engine.check(own.jobs);
        EXPECT_TRUE(own.have_the_right_verdicts());
        std::this_thread::sleep_for(1ms);
      }
    });
  }
  for (const char* fault : {"crash 0", "say_no 1", "say_yes"}) {
    runtime.inject(fault);
    EXPECT_TRUE(test::eventually([&] { return is_resting(engine); }));
    runtime.heal();
    EXPECT_TRUE(test::eventually([&] { return !is_resting(engine); }));
  }
}

}  // namespace
}  // namespace smgate::engine
