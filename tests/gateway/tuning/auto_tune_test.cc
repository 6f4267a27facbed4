#include <cmath>

#include "base/file.h"
#include "gateway/app/scratch_gateway.h"
#include "gateway/tuning/scratch_mail.h"
#include "tests/gateway/tuning/fixture.h"
#include "tests/gateway/tuning/model_bench.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

class AutoTune : public TunedRig {
 protected:
  using Tuner = gateway::tune::AutoTuner;
  using OpenedBench = Result<std::unique_ptr<gateway::tune::Bench>>;

  Tuner& tuner() { return core->tuning().tuner(); }
  Tuner tuner_on(gateway::tune::OpenBench open) {
    return {services().context, core->monitor(), settings(), std::move(open)};
  }

  static v1::StartAutoTuneRequest lasting(uint32_t seconds) {
    v1::StartAutoTuneRequest request;
    request.set_duration_seconds(seconds);
    request.set_p99_budget_ms(60'000);
    return request;
  }

  static v1::TrafficMix mix_of(const std::map<uint32_t, double>& sizes, double fan_out,
                               double custody) {
    v1::TrafficMix mix;
    for (const auto& [bytes, share] : sizes) {
      v1::TrafficMix::Size& size = *mix.add_sizes();
      size.set_bytes(bytes);
      size.set_share(share);
    }
    mix.set_fan_out(fan_out);
    mix.set_gateway_custody_share(custody);
    return mix;
  }

  static v1::AutoTune await_end(const Tuner& running) {
    for (int minute = 0; minute < 5; ++minute) {
      if (eventually([&] { return gateway::tune::has_ended(running.latest()); })) break;
    }
    return running.latest();
  }

  void let_a_second_pass() { core->monitor().sample(moment += std::chrono::milliseconds(1100)); }
  std::filesystem::path scratch_folder() const {
    return data.path() / gateway::tune::kScratchFolder;
  }

  Instant moment = instant_now();
};

TEST_F(AutoTune, MeasuresARealPipelineAndLeavesTheLiveOneAlone) {
  send(ann, "bo", "waiting");
  const gateway::tune::Values before = settings().values();
  const size_t key_tables = engine.key_tables();
  v1::StartAutoTuneRequest request = lasting(1);
  *request.mutable_mix() = mix_of({{0, 1}, {2000, 3}}, 1.5, 0.25);
  must(tuner().start("ann", request));

  const v1::AutoTune tune = await_end(tuner());
  ASSERT_EQ(tune.state(), v1::AutoTune::STATE_DONE) << tune.detail();
  EXPECT_EQ(tune.progress(), 1);
  EXPECT_EQ(tune.mix().sizes(1).share(), 0.75);
  EXPECT_GE(tune.candidates_size(), 2);
  EXPECT_GE(tune.points_size(), 14);
  for (const v1::TunePoint& point : tune.points()) {
    EXPECT_GT(point.envelopes_per_second(), 0);
    EXPECT_GT(point.p50_ms(), 0);
    EXPECT_GE(point.p99_ms(), point.p50_ms());
  }
  EXPECT_FALSE(tune.result().sentence().empty());

  EXPECT_FALSE(std::filesystem::exists(scratch_folder()));
  EXPECT_EQ(settings().values(), before);
  EXPECT_EQ(engine.key_tables(), key_tables);
  EXPECT_EQ(services().context.counters.accepted, 1);
  EXPECT_EQ(must(services().administration.list_tenants({})).tenants_size(), 1);
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"waiting"});
}

TEST_F(AutoTune, TheScratchGatewayObeysTheCandidateAndSendsItsMessagesAgain) {
  config.limits.messages_per_second = 1;
  const v1::TrafficMix mix = mix_of({{1 << 20, 1}}, 1, 0);  // It seals 64 of these.
  const auto bench = must(
      gateway::open_scratch_gateway({config, engine, data.path(), mix, [] { return Status(); }}));
  gateway::tune::Values values = settings().values();
  const auto lap = must(bench->measure(values, 70, {}));
  EXPECT_NEAR(lap.envelopes_per_second * lap.taken.count(), 70, 1e-6);
  EXPECT_NEAR(lap.bytes_per_second / lap.envelopes_per_second, 1 << 20, 1e-3);
  EXPECT_LE(bench->most_in_flight(), 128);

  values[gateway::knob::kCommitWindow] = 50'000;
  EXPECT_GE(must(bench->measure(values, 1, {})).p50_ms, 50);
}

TEST_F(AutoTune, MakesMailInTheShapeOfTheMix) {
  const auto tenants = must(gateway::tune::make_scratch_mail(
      services(), mix_of({{10, 0.9}, {100, 0.1}}, 2.5, 0.3), 2, [] { return Status(); }));
  ASSERT_EQ(tenants.size(), 2);
  for (const gateway::tune::ScratchTenant& tenant : tenants) {
    std::vector<v1::Submission> submissions;
    double drafts = 0;
    double bytes = 0;
    size_t devices = 0;
    for (const gateway::tune::ScratchMessage& message : std::span(tenant.messages).first(200)) {
      submissions.push_back(message.submission);
      drafts += message.submission.has_draft() ? 1 : 0;
      bytes += static_cast<double>(message.body_bytes);
      devices += message.devices;
    }
    SubmitCall call = submit_call(tenant.backend);
    call.send(batch_of(submissions));
    call.receive();
    const Deliveries deliveries = waiting(tenant.backend);
    ASSERT_EQ(deliveries.size(), devices);
    EXPECT_NEAR(drafts, 60, 5);
    EXPECT_NEAR(bytes / 200, 19, 2);
    EXPECT_NEAR(devices, 500, 5);
    EXPECT_NEAR(std::ranges::count_if(deliveries, &v1::Delivery::has_opened), 150, 8);
  }
}

TEST_F(AutoTune, RunsOneAtATimeAndCanBeCancelledOrShutDown) {
  const uint64_t id = must(tuner().start("ann", lasting(3600))).id();
  EXPECT_TRUE(failed_with(tuner().start("bo", lasting(1)), reason::kTuneRunning));
  EXPECT_TRUE(failed_with(tuner().apply("bo", id), reason::kNoTuneResult));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(scratch_folder() / "store"); }));
  tuner().cancel(id);
  EXPECT_EQ(await_end(tuner()).state(), v1::AutoTune::STATE_CANCELLED);
  EXPECT_FALSE(std::filesystem::exists(scratch_folder()));

  EXPECT_EQ(must(tuner().start("ann", lasting(3600))).id(), id + 1);
  tuner().cancel(id);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(scratch_folder() / "store"); }));
  EXPECT_FALSE(gateway::tune::has_ended(tuner().latest()));
  core.reset();
  EXPECT_FALSE(std::filesystem::exists(scratch_folder()));
}

TEST_F(AutoTune, RefusesWhatItCannotMeasure) {
  for (const v1::TrafficMix& mix :
       {mix_of({{4 << 20, 1}}, 1, 0), mix_of({{1, 0}}, 1, 0), mix_of({{1, -1}, {2, 2}}, 1, 0),
        mix_of({{1, NAN}}, 1, 0), mix_of({}, 0.5, 0), mix_of({}, 1001, 0), mix_of({}, NAN, 0),
        mix_of({}, 1, 1.5), mix_of({}, 1, NAN)}) {
    v1::StartAutoTuneRequest request;
    *request.mutable_mix() = mix;
    EXPECT_TRUE(failed_with(tuner().start("ann", request), reason::kBadRequest));
  }
  for (const double budget : {-1.0, 60'001.0, std::nan("")}) {
    v1::StartAutoTuneRequest request;
    request.set_p99_budget_ms(budget);
    EXPECT_TRUE(failed_with(tuner().start("ann", request), reason::kBadRequest));
  }
  EXPECT_TRUE(failed_with(tuner().start("ann", lasting(3601)), reason::kBadRequest));

  config.store.reserve_bytes = std::filesystem::space(data.path()).capacity;
  restart();
  EXPECT_TRUE(failed_with(tuner().start("ann", {}), reason::kDiskFull));
  EXPECT_EQ(tuner().latest().id(), 0);
}

TEST_F(AutoTune, TakesTheLastHoursMixAndOffersAChangeThatCanBeUndone) {
  Tuner paper = tuner_on([](const auto& /*spec*/) -> OpenedBench {
    auto bench = std::make_unique<ModelBench>();
    bench->capacity = [](const ModelBench::Values& values) {
      return values[gateway::knob::kBatchItems] == 1024 ? 2e4 : 1e4;
    };
    return bench;
  });
  EXPECT_EQ(must(paper.start("ann", {})).mix_source(), v1::AutoTune::MIX_SOURCE_DEFAULT);
  await_end(paper);
  add_held_device("bo");
  send(ann, "bo", Bytes(5000, 'x'));
  let_a_second_pass();
  const v1::AutoTune tune = must(paper.start("ann", {}));
  EXPECT_EQ(tune.mix_source(), v1::AutoTune::MIX_SOURCE_LAST_HOUR);
  EXPECT_NEAR(tune.mix().sizes(0).bytes(), 5000, 16);
  EXPECT_EQ(tune.mix().fan_out(), 2);
  ASSERT_EQ(await_end(paper).result().verdict(), v1::TuneResult::VERDICT_FASTER);

  EXPECT_TRUE(failed_with(paper.apply("bo", tune.id() - 1), reason::kNoTuneResult));
  must(set({{"engine.workers", 1}}));
  EXPECT_TRUE(failed_with(paper.apply("bo", tune.id()), reason::kNoTuneResult));
  must(settings().undo("bo", 0));
  EXPECT_EQ(must(paper.apply("bo", tune.id())).kind(), v1::SettingChange::KIND_AUTO_TUNE);
  EXPECT_EQ(batch_limits(services().context).get().items, 1024);
  EXPECT_EQ(setting(gateway::knob::kWorkers).source(), v1::SETTING_SOURCE_FILE);
  must(settings().undo("bo", 0));
  EXPECT_EQ(batch_limits(services().context).get().items, 8);
}

TEST_F(AutoTune, YieldsWhenLiveTrafficSlowsDown) {
  must(tuner().start("ann", [] {
    v1::StartAutoTuneRequest request = lasting(3600);
    request.set_p99_budget_ms(25);
    return request;
  }()));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(scratch_folder()); }));
  must(set({{"store.commit_window_us", 50'000}}));
  const gateway::Caller caller = backend();
  ASSERT_TRUE(eventually([&] {
    EXPECT_EQ(outcome(caller, seal(ann, "bo", "slow")), "accepted");
    let_a_second_pass();
    return gateway::tune::has_ended(tuner().latest());
  }));
  EXPECT_EQ(tuner().latest().state(), v1::AutoTune::STATE_YIELDED);
  EXPECT_TRUE(
      tuner().latest().detail().starts_with("Live traffic suffered: its p99 time to accept"));
  EXPECT_FALSE(std::filesystem::exists(scratch_folder()));
}

TEST_F(AutoTune, ReportsAFailureAndCleansUp) {
  Tuner broken = tuner_on([](const auto& spec) -> OpenedBench {
    must(write_private_file(spec.folder / "half", Bytes("made"), IfExists::kFail));
    throw std::bad_alloc();
  });
  must(broken.start("ann", {}));
  EXPECT_EQ(await_end(broken).state(), v1::AutoTune::STATE_FAILED);
  EXPECT_EQ(broken.latest().detail(), "The scratch gateway failed: std::bad_alloc");
  EXPECT_FALSE(std::filesystem::exists(scratch_folder()));
}

}  // namespace
}  // namespace smgate::test
