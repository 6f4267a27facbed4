// What holds across gateways, and across groups.

#include <future>

#include "tests/gateway/kvrocks/fixture.h"

namespace smgate::gateway {
namespace {

class KvrocksSharing : public KvrocksFixture {
 protected:
  void start_two_gateways() {
    start_servers();
    auto second = std::async(std::launch::async, [&] { return open(); });
    store = open();
    other = second.get();
  }

  /// Both gateways commit each pair at once. Returns how many letters were stored.
  int race(const std::vector<std::array<Submission, 2>>& pairs) {
    std::vector<std::future<Result<MailResult>>> results;
    for (const auto& pair : pairs) {
      for (size_t i = 0; i < 2; ++i) {
        const auto promise = std::make_shared<std::promise<Result<MailResult>>>();
        results.push_back(promise->get_future());
        const auto batch = std::make_shared<MailBatch>(MailBatch{0, quota, now, {}, {pair[i]}});
        (i == 0 ? store : other)
            ->mail()
            .commit(kTenant, batch, [promise](Result<MailResult> result) {
              promise->set_value(std::move(result));
            });
      }
    }
    int stored = 0;
    for (auto& result : results) {
      stored += must(result.get()).submissions.at(0).kind == Verdict::kStored ? 1 : 0;
    }
    return stored;
  }
};

TEST_F(KvrocksSharing, IdsDepthsAndStoredBytesHoldAcrossGateways) {
  start_two_gateways();
  EXPECT_EQ(store->mail().epoch(), other->mail().epoch());
  const auto pairs = [](uint64_t first, uint64_t apart, const Bytes& body, MailboxId to) {
    std::vector<std::array<Submission, 2>> made;
    for (uint64_t id = first; id < first + 20; ++id) {
      made.push_back({letter(id, body, {to}), letter(id + apart, body, {to})});
    }
    return made;
  };
  EXPECT_EQ(race(pairs(100, 0, "same id", kAnn)), 20);
  quota.mailbox_depth = 7;
  EXPECT_EQ(race(pairs(200, 50, "deep", kBo)), 7);
  quota = {350'000, 100};
  EXPECT_EQ(race(pairs(300, 50, Bytes(100'000, 'x'), kCy)), 3);
  EXPECT_TRUE(eventually([&] { return other->state().waiting == 30; }));
}

TEST_F(KvrocksSharing, MarksCountWhatChangedAndReachTheOtherGateway) {
  start_two_gateways();
  const MailResult first = must(commit({letter(1, "a", {kAnn, kBo})}));
  EXPECT_EQ(first.before.commits, 0U);
  EXPECT_EQ(first.after.commits, 1U);
  EXPECT_EQ(first.after.head, first.submissions[0].first_sequence + 1);
  EXPECT_EQ(must(commit({letter(1, "a", {kAnn})}, {{1}})).after.commits, 1U);
  must(store->records().write(kTenant, 0, {}));
  EXPECT_TRUE(failed_with(commit({}), reason::kDirectoryChanged));

  change_gateway();
  EXPECT_EQ(confirm().version, 1U);
  EXPECT_EQ(store->mail().head(kTenant), first.after.head);
  EXPECT_EQ(store->mail().stored_bytes(kTenant), other->mail().stored_bytes(kTenant));
}

TEST_F(KvrocksSharing, BroadcastsArriveInOrder) {
  start_two_gateways();
  std::mutex mutex;
  Texts heard;
  other->peers()->listen([&](TenantId tenant, Bytes message) {
    const std::scoped_lock lock(mutex);
    if (tenant == kTenant) heard.push_back(std::move(message));
  });
  Texts said;
  for (int i = 0; i < 100; ++i) {
    store->peers()->broadcast(kTenant, said.emplace_back(Bytes(1, '\0') + std::to_string(i)));
    if (i % 10 == 0) confirm();
  }
  EXPECT_TRUE(eventually([&] {
    const std::scoped_lock lock(mutex);
    return heard == said;
  }));
  other->peers()->listen(nullptr);
}

TEST_F(KvrocksSharing, ChangesSinceAVersionGiveEachRecordOnceAsItIsNow) {
  start_two_gateways();
  std::vector<RecordChange> many(1500);
  for (uint64_t id = 0; id < many.size(); ++id) many[id] = {RecordKind::kUser, id, "first"};
  must(store->records().write(kTenant, 0, many));
  must(store->records().write(kTenant, 1, {{RecordKind::kUser, 1, "second"}}));
  must(store->records().write(kTenant, 2, {{RecordKind::kUser, 1, ""}, {RecordKind::kUser, 2}}));

  EXPECT_EQ(must(other->records().changes_since(kTenant, 0)).changes.size(), 1500U);
  const RecordDelta delta = must(other->records().changes_since(kTenant, 1));
  EXPECT_EQ(delta.version, 3U);
  ASSERT_EQ(delta.changes.size(), 2U);
  EXPECT_EQ(delta.changes[0].value, "");
  EXPECT_EQ(delta.changes[1].value, std::nullopt);
  EXPECT_TRUE(must(other->records().changes_since(kTenant, 3)).changes.empty());
}

TEST_F(KvrocksSharing, AnErasedTenantLeavesNoKeysAndTakesNoChanges) {
  start_two_gateways();
  put_blob(1, "file");
  must(begin_blob(2, 10));
  submit(naming({1}, kAnn, letter(1, "a", {kBo, kCy})));
  must(store->records().write(kTenant, 0, {{RecordKind::kUser, 1, "one"}}));
  must(other->erase(kTenant));
  must(store->erase(kTenant));

  EXPECT_TRUE(confirm().erased);
  EXPECT_TRUE(failed_with(store->records().write(kTenant, 1, {}), reason::kUnknownTenant));
  EXPECT_TRUE(failed_with(begin_blob(3, 1), reason::kUnknownTenant));
  EXPECT_TRUE(must(servers->primary().ask({"KEYS", "smgate:0*"})).items.empty());
  EXPECT_TRUE(eventually([&] { return store->state().stored_bytes == 0; }));
}

TEST_F(KvrocksSharing, ASweepDropsTheIdsOfDaysBelowTheFloor) {
  start_servers();
  store = open();
  Submission later = letter(2, "b", {kAnn});
  later.sent_at += std::chrono::days(2);
  must(commit({letter(1, "a", {kAnn}), later}));
  raise_floor(later.sent_at);
  sweep(kNow);
  EXPECT_EQ(must(servers->primary().ask({"KEYS", "smgate:*:ids:*"})).items.size(), 1U);
  EXPECT_EQ(submit(letter(1, "a", {kAnn})).kind, Verdict::kTooOld);
  EXPECT_EQ(submit(later).kind, Verdict::kDuplicate);
}

TEST_F(KvrocksSharing, TenantsStayInTheirGroupsWhenOneIsAdded) {
  start_servers({.groups = 3, .replicas = 0, .sentinels = 0});
  const Config::Kvrocks all = config;
  config.groups.pop_back();
  config.primaries.pop_back();
  const Config::Kvrocks fewer = config;
  store = open();
  const std::array tenants{TenantId{1}, TenantId{3}, TenantId{5}, TenantId{7}};
  for (const TenantId tenant : tenants) submit(letter(1, "a", {kAnn}), tenant);

  config = all;
  store = open();
  Texts groups;
  for (const TenantId tenant : tenants) {
    groups.push_back(must(store->peers()->group_of(tenant)));
    EXPECT_EQ(bodies(everything(), tenant), Texts{"a"});
  }
  EXPECT_EQ(groups, (Texts{"g0", "g1", "g0", "g1"}));
  must(store->peers()->place(TenantId{9}, ""));
  EXPECT_EQ(must(store->peers()->group_of(TenantId{9})), "g2");
  must(store->peers()->place(TenantId{11}, "g1"));
  EXPECT_EQ(must(store->peers()->group_of(TenantId{11})), "g1");
  EXPECT_TRUE(failed_with(store->peers()->place(TenantId{13}, "g9"), reason::kBadRequest));
  store.reset();

  config = fewer;
  EXPECT_THAT(refusal_to_open(reason::kStoreFailed), HasSubstr("tenants in Kvrocks group g2"));
  config = all;
  std::swap(config.primaries[1], config.primaries[2]);
  EXPECT_THAT(refusal_to_open(kBadConfig), HasSubstr("g1 is the server of group g2"));
  config = all;
  std::ranges::reverse(config.groups);
  std::ranges::reverse(config.primaries);
  EXPECT_THAT(refusal_to_open(kBadConfig), HasSubstr("first group is g0"));
  config = all;
  must(servers->server(0, 1).ask({"FLUSHALL"}));
  EXPECT_THAT(refusal_to_open(reason::kDamaged),
              HasSubstr("g1 is part of this store, but is empty"));
}

TEST_F(KvrocksSharing, APausedGroupHoldsUpOnlyItsOwnTenants) {
  start_servers({.groups = 2, .replicas = 0, .sentinels = 0});
  store = open();
  constexpr TenantId kElsewhere{3};
  must(store->peers()->place(kTenant, "g0"));
  must(store->peers()->place(kElsewhere, "g1"));

  servers->server(0, 0).pause();
  auto held = std::async(std::launch::async, [&] { return commit({letter(1, "a", {kAnn})}); });
  EXPECT_EQ(submit(letter(1, "b", {kAnn}), kElsewhere).kind, Verdict::kStored);
  EXPECT_EQ(bodies(everything(), kElsewhere), Texts{"b"});
  EXPECT_EQ(held.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  servers->server(0, 0).resume();
  EXPECT_TRUE(succeeded(held.get()));
}

}  // namespace
}  // namespace smgate::gateway
