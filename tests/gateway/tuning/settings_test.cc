#include <latch>
#include <set>

#include "base/file.h"
#include "gateway/tuning/saved_settings.h"
#include "tests/gateway/tuning/fixture.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

using namespace std::literals;
namespace knob = gateway::knob;
namespace tune = gateway::tune;

class LiveSettings : public TunedRig {
 protected:
  /// The engine batches that one request of `count` messages takes.
  uint64_t batches_for(size_t count) {
    std::vector<v1::Submission> submissions;
    while (submissions.size() < count) submissions.push_back(seal(ann, "bo", "hi"));
    const uint64_t before = services().context.counters.admission.batches;
    SubmitCall call = submit_call(backend());
    call.send(batch_of(submissions));
    EXPECT_EQ(call.receive().results_size(), count);
    return services().context.counters.admission.batches - before;
  }

  uint32_t workers() { return must(core->monitor().get_status({})).processors(0).workers(); }

  std::filesystem::path saved_file() const { return data.path() / tune::kSavedSettingsFile; }
};

TEST(WorkerPoolSize, GrowsAndShrinksAndLosesNoTask) {
  gateway::WorkerPool pool("test", 1);
  ASSERT_TRUE(pool.resize(4));
  std::latch together(5);
  for (int i = 0; i < 4; ++i) pool.post([&] { together.arrive_and_wait(); });
  together.arrive_and_wait();

  std::atomic<size_t> done = 0;
  for (size_t i = 0; i < 500; ++i) {
    pool.post([&] { ++done; });
    if (i % 10 == 0) {
      ASSERT_TRUE(pool.resize(1 + i / 10 % 5));
    }
  }
  ASSERT_TRUE(eventually([&] { return done == 500; }));

  ASSERT_TRUE(pool.resize(1));
  std::set<std::thread::id> threads;
  for (int i = 0; i < 200; ++i) pool.post([&] { threads.insert(std::this_thread::get_id()); });
  pool.stop();
  EXPECT_EQ(threads.size(), 1);
  EXPECT_GT(pool.busy_time(), 0ns);
  EXPECT_FALSE(pool.resize(2));
}

TEST_F(LiveSettings, ShowWhereEachValueComesFrom) {
  EXPECT_EQ(setting(knob::kBatchBytes).source(), v1::SETTING_SOURCE_DEFAULT);
  EXPECT_FALSE(setting(knob::kBatchBytes).has_file_value());
  EXPECT_EQ(setting(knob::kBatchItems).source(), v1::SETTING_SOURCE_FILE);
  EXPECT_EQ(setting(knob::kGpuStreams).idle(), v1::Setting::IDLE_NO_GPU);
  EXPECT_EQ(setting(knob::kCommitWindow).idle(), v1::Setting::IDLE_UNSPECIFIED);

  must(set({{"engine.batch_items", 5}}));
  const v1::Setting changed = setting(knob::kBatchItems);
  EXPECT_EQ(changed.source(), v1::SETTING_SOURCE_CONSOLE);
  EXPECT_EQ(changed.value(), 5);
  EXPECT_EQ(changed.file_value(), 8);
  EXPECT_EQ(changed.default_value(), 64);

  must(set({}, {"engine.batch_items"}));
  EXPECT_EQ(setting(knob::kBatchItems).source(), v1::SETTING_SOURCE_FILE);
  EXPECT_EQ(setting(knob::kBatchItems).value(), 8);
  EXPECT_TRUE(must(set({}, {"engine.batch_items"})).edits().empty());
  EXPECT_EQ(settings().history().size(), 2);
}

TEST_F(LiveSettings, ChangeTheBatchesAndTheWorkersAtOnce) {
  EXPECT_EQ(batches_for(40), 5);
  must(set({{"engine.batch_items", 1}, {"engine.workers", 5}}));
  EXPECT_EQ(batches_for(40), 40);
  EXPECT_EQ(workers(), 5);
  must(set({{"engine.batch_items", 64}, {"engine.workers", 1}}));
  EXPECT_EQ(batches_for(40), 1);
  EXPECT_EQ(workers(), 1);
  must(set({{"engine.batch_bytes", 65'536}}));
  EXPECT_EQ(batches_for(40), 10);
}

TEST_F(LiveSettings, EmptyAndRefillTheKeyTables) {
  batches_for(40);
  EXPECT_GT(engine.key_tables(), 1);
  must(set({{"engine.key_table_bytes", 30'000}}));
  EXPECT_EQ(engine.key_tables(), 1);
  must(set({{"engine.key_table_bytes", 0}}));
  batches_for(40);
  EXPECT_EQ(engine.key_tables(), 0);
  must(set({}, {"engine.key_table_bytes"}));
  batches_for(40);
  EXPECT_GT(engine.key_tables(), 1);
}

TEST_F(LiveSettings, HoldACommitForItsWindow) {
  const gateway::Caller caller = backend();
  const v1::Submission first = seal(ann, "bo", "first");
  must(set({{"store.commit_window_us", 50'000}}));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(outcome(caller, first), "accepted");
  EXPECT_GE(std::chrono::steady_clock::now() - start, 50ms);

  // A commit that is waiting goes as soon as the window is closed.
  const gateway::Context& context = services().context;
  ASSERT_TRUE(context.store.set_commit_window(1h));
  SubmitCall call = submit_call(caller);
  call.send(batch_of({seal(ann, "bo", "second")}));
  ASSERT_TRUE(eventually([&] { return context.counters.commits.batches == 2; }));
  EXPECT_EQ(call.unread_bytes(), 0);
  must(set({{"store.commit_window_us", 0}}));
  EXPECT_EQ(outcome(call.receive().results(0)), "accepted");
}

TEST_F(LiveSettings, DropAndReorderNoEnvelopeWhileTheyChange) {
  Texts sent;
  std::vector<v1::SubmitRequest> requests(30);
  for (size_t i = 0; i < 300; ++i) {
    sent.push_back(std::to_string(i));
    *requests[i / 10].add_submissions() = seal(ann, "bo", sent.back());
  }
  SubscribeCall reader = subscribe(session(bo));
  SubmitCall call = submit_call(backend());
  for (uint64_t i = 0; i < requests.size(); ++i) {
    call.send(requests[i]);
    // Not through a change, whose sync would let the request finish first.
    tune::Values values = settings().values();
    values[knob::kWorkers] = 1 + i * 3 % 7;
    values[knob::kBatchItems] = 1 + i % 9;
    values[knob::kKeyTableBytes] = i % 3 * 30'000;
    values[knob::kCommitWindow] = i % 4 * 500;
    must(settings().controls().apply(values));
  }
  for (size_t i = 0; i < requests.size(); ++i) {
    const v1::SubmitResponse response = call.receive();
    for (const v1::SubmitResult& result : response.results()) {
      EXPECT_EQ(outcome(result), "accepted");
    }
  }
  EXPECT_EQ(texts(bo, receive(reader, sent.size())), sent);
}

TEST_F(LiveSettings, RefuseAWholeChangeForOneBadPart) {
  const tune::Values before = settings().values();
  const auto refusal = [&](const std::string& key, uint64_t value, const Texts& resets = {}) {
    const auto result = set({{"engine.workers", 2}, {key, value}}, resets);
    EXPECT_TRUE(failed_with(result, reason::kBadSetting));
    return result ? "" : result.error().message;
  };
  EXPECT_EQ(refusal("engine.batch_items", 0), "engine.batch_items must be from 1 to 16384, not 0.");
  EXPECT_EQ(refusal("engine.batch_bytes", 2 * gateway::kGiB),
            "engine.batch_bytes must be from 64 KiB to 1 GiB, not 2 GiB.");
  EXPECT_EQ(refusal("engine.gpu_block_threads", 100),
            "engine.gpu_block_threads must be a multiple of 64 from 0 to 1024, not 100.");
  EXPECT_TRUE(refusal("limits.retention", 1).starts_with("\"limits.retention\" is not a live"));
  EXPECT_TRUE(refusal("\x1b[2J", 1).starts_with("That is not a live setting"));
  EXPECT_EQ(refusal("engine.batch_items", 2, {"engine.workers"}),
            "engine.workers is both set and reset.");
  EXPECT_EQ(settings().values(), before);
  EXPECT_EQ(workers(), 3);
  EXPECT_TRUE(settings().history().empty());
}

TEST_F(LiveSettings, TakeBackAChangeThatCannotBeSaved) {
  std::filesystem::create_directories(saved_file() / "in the way");
  EXPECT_TRUE(
      failed_with(set({{"engine.batch_items", 1}, {"engine.workers", 1}}), reason::kCannotApply));
  EXPECT_EQ(batches_for(16), 2);
  EXPECT_EQ(workers(), 3);
  EXPECT_EQ(setting(knob::kWorkers).source(), v1::SETTING_SOURCE_FILE);
}

TEST_F(LiveSettings, UndoWalksBackThroughTheHistoryAcrossARestart) {
  must(set({{"engine.batch_items", 4}, {"engine.workers", 2}}));
  must(set({{"engine.batch_items", 2}}));
  must(set({{"store.commit_window_us", 10}}));
  config.engine.batch_items = 16;
  restart();
  EXPECT_EQ(batches_for(16), 8);
  EXPECT_EQ(workers(), 2);

  std::vector<bool> can_undo;
  for (const v1::SettingChange& change : settings().history()) {
    EXPECT_EQ(change.actor(), "ann");
    can_undo.push_back(change.can_undo());
  }
  EXPECT_EQ(can_undo, (std::vector{true, true, false}));
  EXPECT_TRUE(failed_with(settings().undo("bo", 1), reason::kCannotUndo));
  EXPECT_TRUE(failed_with(settings().undo("bo", 99), reason::kCannotUndo));

  const v1::SettingChange undo = must(settings().undo("bo", 2));
  EXPECT_EQ(undo.kind(), v1::SettingChange::KIND_UNDO);
  EXPECT_EQ(batches_for(16), 4);
  EXPECT_TRUE(failed_with(settings().undo("bo", 2), reason::kCannotUndo));
  EXPECT_TRUE(failed_with(settings().undo("bo", undo.id()), reason::kCannotUndo));
  EXPECT_EQ(must(settings().undo("bo", 0)).undoes(), 3);
  EXPECT_EQ(must(settings().undo("bo", 0)).undoes(), 1);
  EXPECT_TRUE(failed_with(settings().undo("bo", 0), reason::kCannotUndo));
  restart();
  EXPECT_EQ(settings().values(), tune::values_in(config));
  EXPECT_EQ(batches_for(16), 1);
}

TEST_F(LiveSettings, KeepOnlyTheNewestChanges) {
  tune::SavedSettings saved;
  for (uint64_t id = 1; id <= tune::LiveSettings::kChangesKept; ++id)
    saved.add_changes()->set_id(id);
  must(tune::write_saved_settings(data.path(), saved));
  restart();
  must(set({{"engine.workers", 1}}));
  const std::vector<v1::SettingChange> history = settings().history();
  EXPECT_EQ(history.front().id(), 201);
  EXPECT_EQ(history.back().id(), 2);
  EXPECT_FALSE(history.back().can_undo());
}

TEST_F(LiveSettings, StartWhateverWasSaved) {
  const auto start_with = [&](const std::string& json) {
    must(write_private_file(saved_file(), json, IfExists::kReplace));
    restart();
  };
  start_with(R"({"later": 1, "values": {"engine.batch_items": "0", "engine.gone": "1",
                                        "engine.workers": "2"}})");
  EXPECT_EQ(faults("setting_ignored"), 2);
  EXPECT_EQ(workers(), 2);
  EXPECT_EQ(batches_for(16), 2);

  for (const std::string& damaged : {""s, R"({"values": {"engine.wor)"s, "[1]"s, "\xff\0\xfe"s}) {
    start_with(damaged);
    EXPECT_EQ(faults("setting_ignored"), 1) << damaged;
    EXPECT_EQ(settings().values(), tune::values_in(config));
  }
  must(set({{"engine.workers", 1}}));
  restart();
  EXPECT_EQ(workers(), 1);
}

TEST_F(LiveSettings, ExportAsTomlThatTheGatewayReadsToTheSameBounds) {
  const std::filesystem::path file = data.path() / "smgate.toml";
  const auto read_back = [&](const tune::Values& values) {
    must(write_private_file(file, tune::to_toml(values), IfExists::kReplace));
    return gateway::load_config(file);
  };
  for (const auto bound : {&gateway::Tunable::low, &gateway::Tunable::high}) {
    tune::Values values{};
    std::ranges::transform(gateway::kTunables, values.begin(), bound);
    const gateway::Config loaded = must(read_back(values));
    EXPECT_EQ(tune::values_in(loaded), values);
    EXPECT_EQ(loaded.keys_in_file.size(), values.size());
  }
  for (size_t i = 0; i < knob::kCount; ++i) {
    tune::Values values = settings().values();
    values[i] = gateway::kTunables[i].step == 1 ? gateway::kTunables[i].high + 1 : 1;
    EXPECT_TRUE(failed_with(read_back(values), gateway::kBadConfig)) << gateway::kTunables[i].key;
  }
}

}  // namespace
}  // namespace smgate::test
