#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/reasons.h"
#include "gateway/config/config.h"
#include "gateway/telemetry/diagnosis.h"
#include "gateway/telemetry/monitor.h"
#include "tests/support/results.h"

namespace smgate::test {
namespace {

using namespace gateway;
using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Histogram, EveryDurationIsWithinItsBucket) {
  for (auto duration = 1us; duration < 2min; duration += duration / 7 + 1us) {
    Histogram histogram;
    histogram.add(duration);
    const double seconds = std::chrono::duration<double>(duration).count();
    const double low = histogram.counts().quantile(0);
    const double high = histogram.counts().quantile(1);
    EXPECT_LE(low, seconds);
    EXPECT_GT(high, seconds);
    EXPECT_LE(high - low, std::max(low / 4, 4e-6) * 1.001);
  }
}

TEST(Histogram, PercentilesFollowTheCountsAndTheLongestDurationsAreKept) {
  Histogram histogram;
  histogram.add(1ms, 980);
  histogram.add(100ms, 19);
  histogram.add(1h);
  EXPECT_NEAR(histogram.counts().quantile(0.5), 1e-3, 0.25e-3);
  EXPECT_NEAR(histogram.counts().quantile(0.99), 0.1, 0.025);
  EXPECT_GT(histogram.counts().quantile(1), 120);
  EXPECT_EQ(histogram.counts().total(), 1000);
}

/// A monitor of made-up counters, on a clock that the test turns.
class Figures : public testing::Test {
 protected:
  static Vitals healthy() {
    Vitals made{.batch_items = 256};
    made.cpu.set_cores(4);
    made.cpu.set_workers(4);
    made.store.set_free_bytes(100 * kGiB);
    made.store.set_reserve_bytes(kGiB);
    return made;
  }

  /// Lets time pass, doing `each_second` in every second of it.
  void pass(std::chrono::seconds time, const std::function<void()>& each_second = [] {}) {
    for (; time > 0s; --time) {
      each_second();
      monitor.sample(now += 1s);
    }
  }

  /// A thousand messages, each held for 1 ms at every stage.
  void carry_traffic() {
    counters.accepted += 1000;
    for (int i = 0; i < 10; ++i) {
      counters.admission.count(100);
      counters.stages.queued.waited(1ms, 100);
      counters.stages.verifying.worked(1ms, 100);
      counters.stages.committing.waited(1ms, 100);
    }
  }

  v1::Diagnosis diagnosis_of_traffic(const std::function<void()>& and_each_second) {
    pass(10s, [&] {
      carry_traffic();
      and_each_second();
    });
    return status().diagnosis();
  }

  v1::GetStatusResponse status() const { return must(monitor.get_status({})); }

  std::vector<v1::Problem::Kind> problems() const {
    const v1::GetStatusResponse all = status();
    std::vector<v1::Problem::Kind> kinds;
    for (const v1::Problem& problem : all.problems()) kinds.push_back(problem.kind());
    return kinds;
  }

  Counters counters;
  Vitals vitals = healthy();
  Monitor monitor{counters, [this] { return vitals; }};
  Instant now = instant_now();
};

TEST_F(Figures, ASampleHasTheRatesOfItsOwnInterval) {
  pass(10s, [&] { counters.refuse("BAD_SIGNATURE"); });
  pass(10s, [&] {
    carry_traffic();
    counters.refuse("BAD_DIGEST");
    counters.acceptance.add(8ms, 1000);
    counters.sm2_jobs += 6;
    counters.sm2_lanes += 8;
    vitals.workers_busy += 1s;
    vitals.cpu_seconds += 2;
  });
  const v1::Sample sample = status().recent();
  EXPECT_DOUBLE_EQ(sample.seconds(), 5);
  EXPECT_DOUBLE_EQ(sample.accepted_per_second(), 1000);
  EXPECT_EQ(sample.refused_per_second().size(), 1);
  EXPECT_DOUBLE_EQ(sample.refused_per_second().at("BAD_DIGEST"), 1);
  EXPECT_NEAR(sample.acceptance().p50_ms(), 8, 1);
  EXPECT_FALSE(sample.has_delivery());
  EXPECT_DOUBLE_EQ(sample.admission_batch(), 100);
  EXPECT_DOUBLE_EQ(sample.lane_fill(), 0.75);
  EXPECT_DOUBLE_EQ(sample.worker_load(), 0.25);
  EXPECT_DOUBLE_EQ(sample.cpu_load(), 0.5);
  ASSERT_EQ(sample.stages_size(), 3);
  EXPECT_EQ(sample.stages(1).stage(), v1::STAGE_VERIFYING);
  EXPECT_DOUBLE_EQ(sample.stages(1).mean_ms(), 1);
  EXPECT_DOUBLE_EQ(sample.stages(1).workers(), 0.01);
  EXPECT_EQ(status().refused_last_hour().at("BAD_SIGNATURE"), 10);
}

TEST_F(Figures, TheLastHourIsKeptWithNoGapAndWhatIsOlderIsDropped) {
  pass(10min, [&] { counters.refuse("BAD_DIGEST"); });
  pass(61min, [&] { counters.accepted += 7; });
  const v1::GetHistoryResponse history = must(monitor.get_history({}));
  double seconds = 0;
  for (const v1::Sample& sample : history.samples()) {
    EXPECT_DOUBLE_EQ(sample.accepted_per_second(), 7);
    seconds += sample.seconds();
  }
  EXPECT_NEAR(seconds, 3600, 5);
  EXPECT_NEAR(history.samples_size(), 300 + 660, 5);
  EXPECT_THAT(status().refused_last_hour(), IsEmpty());

  v1::GetHistoryRequest coarse;
  coarse.set_span_seconds(120);
  coarse.set_step_seconds(30);
  EXPECT_EQ(must(monitor.get_history(coarse)).samples_size(), 4);
}

TEST_F(Figures, AGatewayThatHasJustStartedIsHealthyAndIdle) {
  EXPECT_EQ(status().health(), v1::HEALTH_OK);
  EXPECT_EQ(status().diagnosis().bottleneck(), v1::BOTTLENECK_IDLE);
  EXPECT_EQ(status().recent().accepted_per_second(), 0);
  EXPECT_THAT(must(monitor.get_history({})).samples(), IsEmpty());
  EXPECT_THAT(monitor.traffic_mix().sizes(), IsEmpty());
}

TEST_F(Figures, LightTrafficHasNoBottleneck) {
  EXPECT_EQ(diagnosis_of_traffic([] {}).bottleneck(), v1::BOTTLENECK_NONE);
}

TEST_F(Figures, BusyWorkersAreBlamedOnWhatWouldRelieveThem) {
  const auto keep_busy = [&] {
    vitals.workers_busy += vitals.cpu.workers() * 1s;
    vitals.cpu_seconds += vitals.cpu.workers();
  };
  vitals.cpu.set_workers(1);
  EXPECT_EQ(diagnosis_of_traffic(keep_busy).setting(), "engine.workers");

  vitals.cpu.set_workers(4);
  const v1::Diagnosis overhead = diagnosis_of_traffic(keep_busy);
  EXPECT_EQ(overhead.bottleneck(), v1::BOTTLENECK_CPU);
  EXPECT_THAT(overhead.sentence(), HasSubstr("outside the engine"));

  const v1::Diagnosis verifying = diagnosis_of_traffic([&] {
    keep_busy();
    counters.stages.verifying.worked(3s, 1);
  });
  EXPECT_EQ(verifying.stage(), v1::STAGE_VERIFYING);
  EXPECT_EQ(verifying.setting(), "engine.key_table_bytes");

  vitals.batch_items = 4;
  EXPECT_EQ(diagnosis_of_traffic(keep_busy).setting(), "engine.batch_items");

  vitals.batch_items = 32;
  const v1::Diagnosis beside_quiet_tenants = diagnosis_of_traffic([&] {
    keep_busy();
    for (int i = 0; i < 100; ++i) counters.admission.count(1);
  });
  EXPECT_EQ(beside_quiet_tenants.setting(), "engine.batch_items");
}

TEST_F(Figures, SlowCommitsAreBlamedOnTheWindowOnlyIfItIsLong) {
  const auto commit_slowly = [&] { counters.stages.committing.waited(60ms, 1000); };
  EXPECT_EQ(diagnosis_of_traffic(commit_slowly).bottleneck(), v1::BOTTLENECK_COMMIT);
  EXPECT_EQ(status().diagnosis().setting(), "");
  vitals.commit_window = 20ms;
  EXPECT_EQ(status().diagnosis().setting(), "store.commit_window_us");
}

TEST_F(Figures, TheDiskIsNotBlamedWhileOtherProgramsHaveTheCores) {
  const auto crowd_out = [&] {
    counters.stages.committing.waited(60ms, 1000);
    vitals.cpu_seconds += 0.5;
    vitals.host.busy += 400;
    vitals.host.all += 400;
  };
  EXPECT_EQ(diagnosis_of_traffic(crowd_out).bottleneck(), v1::BOTTLENECK_BUSY_HOST);
}

TEST_F(Figures, AGrowingBacklogIsBlamedOnReadersAndAStandingOneIsNot) {
  EXPECT_EQ(diagnosis_of_traffic([&] { vitals.backlog += 900; }).bottleneck(),
            v1::BOTTLENECK_READERS);
  EXPECT_EQ(diagnosis_of_traffic([] {}).bottleneck(), v1::BOTTLENECK_NONE);
}

TEST_F(Figures, TenantsLimitsAreBlamedWhetherMailWaitsOrIsRefused) {
  EXPECT_EQ(diagnosis_of_traffic([&] { counters.throttled += 500; }).bottleneck(),
            v1::BOTTLENECK_TENANT_LIMITS);
  pass(10s, [&] { counters.refuse(reason::kQuotaExceeded.name); });
  EXPECT_EQ(status().diagnosis().bottleneck(), v1::BOTTLENECK_TENANT_LIMITS);
}

TEST_F(Figures, ProblemsComeWorstFirstAndOnlyThoseThatStopMailFailReadiness) {
  vitals.store.set_free_bytes(2 * kGiB);
  counters.certificate_expires_at_ms = to_unix_ms(system_time() + 24h);
  pass(2s, [&] { counters.faults.count("damaged_mail"); });
  EXPECT_THAT(problems(), ElementsAre(v1::Problem::KIND_DISK_LOW, v1::Problem::KIND_FAULTS,
                                      v1::Problem::KIND_CERTIFICATE_ENDING));
  EXPECT_EQ(status().health(), v1::HEALTH_DEGRADED);
  EXPECT_TRUE(monitor.readiness());

  vitals.store.set_free_bytes(kMiB);
  pass(6min);
  EXPECT_THAT(problems(),
              ElementsAre(v1::Problem::KIND_DISK_FULL, v1::Problem::KIND_CERTIFICATE_ENDING));
  EXPECT_EQ(status().health(), v1::HEALTH_FAILING);
  EXPECT_EQ(status().diagnosis().bottleneck(), v1::BOTTLENECK_STORE);
  EXPECT_TRUE(monitor.readiness().error().is(reason::kDiskFull));

  vitals = healthy();
  vitals.store_health = reason::kStoreFailed("The sync failed.");
  EXPECT_EQ(monitor.readiness().error().message, "The sync failed.");
  EXPECT_THAT(monitor.prometheus(), HasSubstr("\nsmgate_ready 0\n"));
}

TEST_F(Figures, AnIdleGpuHasAReason) {
  v1::Processor& gpu = vitals.gpus.emplace_back();
  gpu.set_state(v1::Processor::STATE_IDLE);
  pass(10s);
  EXPECT_EQ(status().gpu_idle_reason(), v1::GPU_IDLE_REASON_NO_TRAFFIC);
  pass(10s, [&] { vitals.cpu.set_checked_bytes(vitals.cpu.checked_bytes() + 100); });
  EXPECT_EQ(status().gpu_idle_reason(), v1::GPU_IDLE_REASON_SMALL_BATCHES);

  pass(10s, [&] { gpu.set_checked_bytes(gpu.checked_bytes() + 100); });
  EXPECT_EQ(status().gpu_idle_reason(), v1::GPU_IDLE_REASON_UNSPECIFIED);
  EXPECT_EQ(status().processors(1).state(), v1::Processor::STATE_WORKING);
  EXPECT_DOUBLE_EQ(status().recent().gpu_bytes_per_second(), 100);

  vitals.gpu_unusable = v1::GPU_IDLE_REASON_RESTING;
  pass(10s);
  EXPECT_EQ(status().gpu_idle_reason(), v1::GPU_IDLE_REASON_RESTING);
}

}  // namespace
}  // namespace smgate::test
