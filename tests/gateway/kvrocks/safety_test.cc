// What "accepted" rests on.

#include <future>

#include "base/file.h"
#include "tests/gateway/kvrocks/fixture.h"
#include "tests/support/vectors.h"

namespace smgate::gateway {
namespace {

using KvrocksSafety = KvrocksFixture;

TEST_F(KvrocksSafety, StartUpNamesEveryWrongSettingAndItsServer) {
  start_servers({.replicas = 1,
                 .sentinels = 1,
                 .kvrocks_settings = "use-rsid-psync no\nlua-strict-key-accessing yes"});
  const std::string primary = servers->server(0).address().to_string();
  const std::string replica = servers->server(1).address().to_string();
  must(servers->server(1).ask({"CONFIG", "SET", "slave-priority", "10"}));
  must(servers->server(1).ask({"CONFIG", "SET", "slave-read-only", "no"}));
  must(servers->sentinel(0).ask({"SENTINEL", "SET", "g0", "down-after-milliseconds", "1999"}));

  // On a slow machine a server may answer too late to be checked.
  std::string message;
  eventually([&] {
    message = refusal_to_open(kBadConfig);
    return message.find(replica) != std::string::npos &&
           message.find("Sentinel at") != std::string::npos;
  });
  EXPECT_THAT(message, HasSubstr(primary + " has `use-rsid-psync no`"));
  EXPECT_THAT(message, HasSubstr(primary + " has `lua-strict-key-accessing yes`"));
  EXPECT_THAT(message, HasSubstr(replica + " has `slave-read-only no`"));
  EXPECT_THAT(message, HasSubstr("the same `slave-priority`"));
  EXPECT_THAT(message, HasSubstr("`down-after-milliseconds 1999`"));
  EXPECT_THAT(message, testing::Not(HasSubstr("write_options.sync")));
  EXPECT_TRUE(must(servers->server(0).ask({"KEYS", "smgate:g*"})).items.empty());

  config.groups = {"misspelt"};
  EXPECT_THAT(refusal_to_open(kBadConfig), HasSubstr("no `sentinel monitor misspelt`"));
}

TEST_F(KvrocksSafety, StartUpRefusesNoSyncTooFewReplicasAndANewerFormat) {
  start_servers(
      {.replicas = 0, .sentinels = 0, .kvrocks_settings = "rocksdb.write_options.sync no"});
  EXPECT_THAT(refusal_to_open(kBadConfig), HasSubstr("`rocksdb.write_options.sync no`"));

  start_servers({.replicas = 0, .sentinels = 0});
  must(servers->primary().ask({"HSET", "smgate:group", "format", ByteWriter().u64(2).take()}));
  refusal_to_open(kStoreTooNew);
  config.replicas = 1;
  config.timeout = std::chrono::seconds(1);
  EXPECT_TRUE(eventually([&] {
    return refusal_to_open(reason::kStoreFailed)
        .ends_with("0 replicas, and kvrocks.replicas is 1.");
  }));
}

TEST_F(KvrocksSafety, APasswordIsUsedAndAWrongOrMissingOneIsNamed) {
  start_servers({.replicas = 1, .sentinels = 1, .password = "s3cret"});
  store = open();
  EXPECT_EQ(submit(letter(1, "a", {kAnn})).kind, Verdict::kStored);

  config.password_file = scratch.path() / "wrong";
  must(write_private_file(config.password_file, Bytes("mistyped\n"), IfExists::kFail));
  const std::string message = refusal_to_open(kBadConfig);
  EXPECT_THAT(message, HasSubstr("password"));
  EXPECT_THAT(message, testing::Not(HasSubstr("mistyped")));
  config.password_file.clear();
  EXPECT_THAT(refusal_to_open(kBadConfig), HasSubstr("kvrocks.password_file"));
}

TEST_F(KvrocksSafety, WithoutItsReplicaNothingIsAcceptedRepeatedOrShown) {
  start_servers();
  other = open();
  must(other->peers()->place(kTenant, ""));
  // Each call has a gateway that has not yet seen the group fail, and so really waits.
  std::array<std::unique_ptr<Store>, 5> gateways;
  for (auto& gateway : gateways) gateway = open_impatient();
  servers->server(1).pause();

  store = std::move(gateways[0]);
  EXPECT_TRUE(failed_with(commit({letter(1, "a", {kAnn})}), reason::kOutcomeUnknown));
  EXPECT_EQ(store->mail().head(kTenant), 0U);
  EXPECT_FALSE(store->health().ok());
  store = std::move(gateways[1]);
  EXPECT_TRUE(failed_with(commit({letter(1, "a", {kAnn})}), reason::kOutcomeUnknown));
  EXPECT_TRUE(failed_with(gateways[2]->mail().read(kTenant, everything()), reason::kStoreFailed));
  EXPECT_TRUE(failed_with(gateways[3]->records().write(kDeployment, 0, {{RecordKind::kToken, 1}}),
                          reason::kOutcomeUnknown));
  EXPECT_TRUE(failed_with(gateways[4]->records().version(kDeployment), reason::kStoreFailed));

  servers->server(1).resume();
  EXPECT_TRUE(eventually([&] { return store->health().ok(); }));
  change_gateway();
  submit(letter(1, "a", {kAnn}));
  EXPECT_EQ(bodies(kAnn), Texts{"a"});
}

// This is the moment, in a failover, when one replica has been promoted and the other not yet told.
TEST_F(KvrocksSafety, AnOldPrimaryAcceptsNothingThroughTheReplicaThatStillFollowsIt) {
  start_servers(
      {.sentinels = 1, .sentinel_settings = "sentinel down-after-milliseconds g0 600000"});
  store = open_impatient();
  ASSERT_TRUE(eventually([&] { return store->state().groups.at(0).required_replicas == 2; }));
  servers->sentinel(0).kill();  // It would undo a promotion that is not its own.
  must(servers->server(1).ask({"SLAVEOF", "NO", "ONE"}));
  EXPECT_TRUE(failed_with(commit({letter(1, "a", {kAnn})}), reason::kOutcomeUnknown));
}

TEST_F(KvrocksSafety, APrimaryThatLacksAcceptedMailIsRefusedByEveryGateway) {
  start_servers();
  store = open();
  submit(letter(1, "both have it", {kAnn}));
  KvrocksCluster::Server& primary = servers->server(0);
  KvrocksCluster::Server& replica = servers->server(1);
  replica.kill();
  config.replicas = 0;
  store = open();
  const Sequence lost = submit(letter(2, "only the primary has it", {kAnn})).first_sequence;

  // The stale replica takes the primary's place.
  primary.kill();
  primary.take_data_of(replica);
  primary.start();
  ASSERT_TRUE(eventually([&] { return failed_with(store->health(), reason::kDamaged); }));
  MailQuery query = everything();
  query.up_to = lost;
  EXPECT_TRUE(failed_with(store->mail().read(kTenant, query), reason::kStoreFailed));
  EXPECT_THAT(refusal_to_open(reason::kDamaged), HasSubstr("lacks writes"));

  // As docs/kvrocks.md has it.
  const uint64_t epoch = std::exchange(store, nullptr)->mail().epoch();
  must(primary.ask({"HDEL", "smgate:group", "lost"}));
  must(primary.ask({"HSET", "smgate:group", "epoch", "8 bytes!"}));
  store = open();
  EXPECT_NE(store->mail().epoch(), epoch);
  now += std::chrono::seconds(1);
  EXPECT_GT(submit(letter(3, "later", {kAnn})).first_sequence, lost);
  EXPECT_EQ(bodies(kAnn), (Texts{"both have it", "later"}));
}

TEST_F(KvrocksSafety, AKilledPrimaryKeepsWholeCommitsAndAllThatItAccepted) {
  start_servers({.replicas = 0, .sentinels = 0});
  store = open();
  quota.mailbox_depth = UINT32_MAX;
  constexpr uint64_t kPerCommit = 200;
  std::atomic<uint64_t> accepted = 0;
  std::jthread sender([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::vector<Submission> batch;
      batch.reserve(kPerCommit);
      for (uint64_t i = 0; i < kPerCommit; ++i) batch.push_back(letter(accepted + i, "a", {kAnn}));
      if (commit(batch)) accepted += kPerCommit;
    }
  });
  for (int kills = 0; kills < 3; ++kills) {
    const uint64_t before = accepted;
    ASSERT_TRUE(eventually([&] { return accepted > before; }));
    servers->server(0).kill();
    servers->server(0).start();
  }
  const uint64_t before = accepted;
  ASSERT_TRUE(eventually([&] { return accepted > before + kPerCommit; }));
  sender = {};
  EXPECT_EQ(bodies(kAnn).size(), accepted);
  EXPECT_EQ(must(store->mail().depths(kTenant, {})).at(0).messages, accepted);
}

TEST_F(KvrocksSafety, FollowsSentinelToANewPrimaryWithAllThatWasAccepted) {
  start_servers({.sentinels = 1});
  store = open();
  const Sequence first = submit(letter(1, "before", {kAnn})).first_sequence;
  servers->server(0).pause();
  ASSERT_TRUE(eventually([&] { return commit({letter(2, "after", {kAnn})}).ok(); }));
  servers->server(0).resume();

  EXPECT_EQ(bodies(kAnn), (Texts{"before", "after"}));
  EXPECT_GT(store->mail().head(kTenant), first);
  EXPECT_GE(store->state().groups.at(0).failovers, 1U);
}

TEST(KvrocksConfig, TheExampleLoadsAndWhatCannotWorkIsRefused) {
  EXPECT_EQ(must(load_config(test::source_dir() / "configs/cluster/smgate.toml")).store.engine,
            StoreEngine::kKvrocks);
  const test::ScratchDir scratch;
  const auto refusal = [&](const std::string& text) {
    must(write_private_file(scratch.path() / "a.toml", text, IfExists::kReplace));
    const Result<Config> loaded = load_config(scratch.path() / "a.toml");
    return loaded ? "" : loaded.error().message;
  };
  const std::string start = "[store]\nengine = 'kvrocks'\n[kvrocks]\n";
  EXPECT_THAT(refusal("[store]\nengine = 'kvrocks'"), HasSubstr("kvrocks.groups"));
  EXPECT_THAT(refusal("[kvrocks]\ngroups = ['a']"), HasSubstr("no effect"));
  EXPECT_THAT(refusal(start + "groups = ['a']"), HasSubstr("kvrocks.sentinels"));
  EXPECT_THAT(refusal(start + "groups = ['a', 'a']"), HasSubstr("twice"));
  EXPECT_THAT(refusal(start + "groups = ['a', 'b']\nprimaries = ['h:1']"), HasSubstr("for each"));
  EXPECT_THAT(refusal(start + "groups = ['a']\nsentinels = ['h:1']\nreplicas = 0"),
              HasSubstr("at least 1"));
}

}  // namespace
}  // namespace smgate::gateway
