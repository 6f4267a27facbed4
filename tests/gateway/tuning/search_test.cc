#include "gateway/tuning/search.h"

#include <gtest/gtest.h>

#include "gateway/tuning/live_guard.h"
#include "gateway/tuning/verdict.h"
#include "tests/gateway/tuning/model_bench.h"
#include "tests/support/results.h"

namespace smgate::gateway::tune {
namespace {

using Offer = std::map<std::string, uint64_t>;

class TuneSearch : public testing::Test {
 protected:
  v1::TuneResult run(double budget_ms = 50) {
    tune.Clear();
    tune.set_p99_budget_ms(budget_ms);
    tune.set_duration_seconds(60);
    double progress = 0;
    test::must(search(bench, space, tune, [&] {
      EXPECT_GE(tune.progress(), std::exchange(progress, tune.progress()));
      EXPECT_LT(tune.progress(), 1);
    }));
    return tune.result();
  }

  static Offer offer_in(const v1::TuneResult& result) {
    return {result.offer().begin(), result.offer().end()};
  }

  /// Of 200 searches, each with other noise.
  int false_offers() {
    int count = 0;
    for (int i = 0; i < 200; ++i) count += run().offer().empty() ? 0 : 1;
    return count;
  }

  test::ModelBench bench;
  SearchSpace space{.present = values_in({}), .cores = 8, .has_commit_window = true};
  v1::AutoTune tune;
};

TEST_F(TuneSearch, CombinesTheChangesThatPayAndStatesTheGain) {
  bench.noise = 0.01;
  bench.capacity = [](const Values& values) {
    return 40'000 * (values[knob::kBatchItems] == 16 ? 1.2 : 1) *
           (values[knob::kWorkers] == 4 ? 1.25 : 1);
  };
  const v1::TuneResult result = run();
  EXPECT_EQ(result.verdict(), v1::TuneResult::VERDICT_FASTER);
  EXPECT_EQ(offer_in(result), (Offer{{"engine.batch_items", 16},
                                     {"engine.batch_bytes", 512 * kKiB},
                                     {"engine.workers", 4}}));
  EXPECT_NEAR(result.gain(), 0.5, 0.03);
  EXPECT_GT(result.noise(), 0);
  EXPECT_LT(result.noise(), 0.03);
  EXPECT_NE(result.toml().find("workers = 4\nbatch_items = 16\n"), std::string::npos);
  EXPECT_NEAR(bench.spent.count(), 60, 1);
  EXPECT_TRUE(tune.candidates(0).changes().empty());
}

TEST_F(TuneSearch, PassesOverThroughputThatIsOutsideTheBudget) {
  bench.capacity = [](const Values& values) { return values[knob::kCommitWindow] ? 1e6 : 2e4; };
  bench.floor_ms = [](const Values& values) { return values[knob::kCommitWindow] ? 10 : 2; };
  EXPECT_EQ(run(5).verdict(), v1::TuneResult::VERDICT_KEEP_PRESENT);
  EXPECT_TRUE(run(50).offer().contains("store.commit_window_us"));
}

TEST_F(TuneSearch, SaysSoWhenNothingBeatsTheNoise) {
  const v1::TuneResult result = run();
  EXPECT_EQ(result.verdict(), v1::TuneResult::VERDICT_KEEP_PRESENT);
  EXPECT_TRUE(result.sentence().starts_with("No candidate beats the present settings"));
  EXPECT_TRUE(result.offer().empty());
  EXPECT_TRUE(result.toml().ends_with(to_toml(space.present)));
}

// A 95% interval lies wholly above the truth one time in 40.
TEST_F(TuneSearch, SeldomMistakesNoiseForAGain) {
  bench.noise = 0.2;
  EXPECT_LE(false_offers(), 10);
}

TEST_F(TuneSearch, SeldomMistakesALuckyLoadForAGain) {
  bench.noise = 0.2;
  bench.floor_ms = [](const Values&) { return 28; };  // So throughput is in proportion to the load.
  bench.capacity = [](const Values&) { return 1e6; };
  EXPECT_LE(false_offers(), 10);
}

TEST_F(TuneSearch, SeldomLetsALuckyChangeRideWithOneThatPays) {
  bench.noise = 0.1;
  space.present[knob::kBatchItems] = 1;
  bench.capacity = [](const Values& values) { return values[knob::kBatchItems] > 1 ? 4e4 : 2e4; };
  int with_a_window = 0;
  for (int i = 0; i < 200; ++i) {
    const v1::TuneResult result = run();
    ASSERT_TRUE(result.offer().contains("engine.batch_items")) << result.sentence();
    with_a_window += result.offer().contains("store.commit_window_us") ? 1 : 0;
  }
  EXPECT_LE(with_a_window, 10);
}

TEST_F(TuneSearch, DoesNotMistakeADriftForAGain) {
  bench.drift = 0.01;
  EXPECT_EQ(run().verdict(), v1::TuneResult::VERDICT_KEEP_PRESENT);
}

TEST_F(TuneSearch, SaysSoWhenNothingMeetsTheBudgetOrOnlyAChangeDoes) {
  space.present[knob::kCommitWindow] = 20'000;
  bench.floor_ms = [](const Values& values) { return 2 + values[knob::kCommitWindow] / 1000; };
  const v1::TuneResult hopeless = run(1);
  EXPECT_EQ(hopeless.verdict(), v1::TuneResult::VERDICT_OVER_BUDGET);
  EXPECT_TRUE(hopeless.offer().empty());
  const v1::TuneResult saved = run(4);
  EXPECT_EQ(saved.verdict(), v1::TuneResult::VERDICT_MEETS_BUDGET);
  EXPECT_EQ(offer_in(saved), (Offer{{"store.commit_window_us", 0}}));
}

TEST_F(TuneSearch, TriesOnlyValidSettingsThatDoSomethingHere) {
  const auto keys_tried = [&] {
    run();
    std::string keys;
    for (const v1::TuneCandidate& candidate : tune.candidates()) {
      for (const auto& [key, value] : candidate.changes()) {
        test::must(check_value(test::must(index_of(key)), value));
        keys += key;
      }
    }
    return keys;
  };
  space = {.present = values_in({}), .cores = 1000};
  EXPECT_EQ(keys_tried().find("gpu"), std::string::npos);
  EXPECT_EQ(keys_tried().find("commit"), std::string::npos);
  space = {.present = values_in({}), .cores = 1, .has_gpu = true};
  EXPECT_NE(keys_tried().find("gpu_min_batch_bytes"), std::string::npos);
}

TEST(TuneVerdict, GivesThePairedInterval) {
  Finals finals{.budget_ms = 50, .present = std::vector<Series>(1)};
  for (size_t i = 0; i < kRepeats; ++i) {
    const double machine = 1000.0 * static_cast<double>(i + 1);
    finals.present[0][i].set_envelopes_per_second(machine);
    finals.present[0][i].set_within_budget(true);
    finals.challenger[i].set_envelopes_per_second(machine * std::exp(i % 2 == 0 ? 0.2 : 0));
  }
  // The logarithms have a mean of 0.1 and a standard error of 0.04472.
  const v1::TuneResult result = judge(finals);
  EXPECT_NEAR(result.gain(), 0.10517, 1e-4);
  EXPECT_NEAR(result.noise(), 0.12004, 1e-4);
  EXPECT_EQ(result.present().envelopes_per_second(), 3500);
  EXPECT_EQ(result.verdict(), v1::TuneResult::VERDICT_KEEP_PRESENT);
}

TEST(TuneGuard, StopsForTwoBadSecondsRunningAndNotForOne) {
  int64_t clock = 0;
  const auto second = [&](double p99_ms) {
    v1::Sample sample;
    sample.set_at_ms(clock += 1000);
    if (p99_ms != 0) sample.mutable_delivery()->set_p99_ms(p99_ms);
    return sample;
  };
  LiveGuard guard(second(40), /*budget_ms=*/50);
  for (const double p99_ms : {79, 79, 500, 10, 0, 500, 0}) {
    const v1::Sample sample = second(p99_ms);
    EXPECT_TRUE(guard.check(sample) && guard.check(sample)) << clock;
  }
  EXPECT_TRUE(test::failed_with(guard.check(second(81)), kLiveTrafficSuffers));

  LiveGuard lenient(second(0), /*budget_ms=*/1000);
  for (const bool goes_on : {true, false}) {
    v1::Sample sample = second(999);
    (*sample.mutable_refused_per_second())["OVERLOADED"] = 1;
    EXPECT_EQ(lenient.check(sample).ok(), goes_on);
  }
}

}  // namespace
}  // namespace smgate::gateway::tune
