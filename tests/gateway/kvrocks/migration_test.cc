#include "gateway/store/kvrocks/migration.h"

#include "gateway/store/kvrocks/layout.h"
#include "tests/gateway/kvrocks/fixture.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

class KvrocksMigration : public KvrocksFixture {
 protected:
  static constexpr TenantId kBusyTenant{3};
  static constexpr uint64_t kBusyLetters = 1100;

  /// An embedded store with some of everything.
  void fill_source() {
    start_servers({.groups = 2, .replicas = 0, .sentinels = 0});
    reopen();
    old_epoch = store->mail().epoch();
    must(store->records().write(kDeployment, 0, {{RecordKind::kTenant, 1, "tenant"}}));
    must(store->records().write(kAuditLog, 0, {{RecordKind::kAuditEntry, 1, "entry"}}));
    put_blob(1, file);
    must(store->blobs().append(kTenant, must(begin_blob(2, 10)), 0, "half"sv, now + 24h));

    Submission archived = naming({1}, kAnn, letter(1, "archived", {kBo, kCy}));
    Letter changed = *archived.letter;
    changed.copies[1].archive = true;
    archived.letter = std::make_shared<Letter>(changed);
    submit(archived);
    const Sequence read = submit(letter(2, "half read", {kAnn, kBo})).first_sequence;
    must(commit({}, {{read, letter(3, "receipt", {kBo}).letter}}));
    acknowledge(submit(letter(4, "gone", {kAnn})).first_sequence);
    std::vector<Submission> many;
    many.reserve(kBusyLetters);
    for (uint64_t id = 0; id < kBusyLetters; ++id) {
      many.push_back(letter(id, std::to_string(id), {kAnn}));
    }
    must(commit(many, {}, kBusyTenant));
    raise_floor(kNow - 1h);
    store.reset();
  }

  Result<Migration> migrate(const Migration::OnStep& on_step = [](auto, auto) {
    return Status();
  }) {
    return migrate_to_kvrocks({.folder = scratch.path(), .env = disk.env()}, config, on_step);
  }

  /// Stops when it has taken so many steps, or at its first of verifying.
  Result<Migration> migrate_for(int steps) {
    return migrate([&](Migration::Phase phase, uint64_t) -> Status {
      if (--steps > 0 && phase == Migration::Phase::kCopying) return {};
      return reason::kShuttingDown("Stopped.");
    });
  }

  const Bytes file = Bytes(1'500'000, 'f') + "end";
  uint64_t old_epoch = 0;
};

TEST_F(KvrocksMigration, MovesEverythingThoughItIsStoppedAfterEveryStep) {
  fill_source();
  for (int run = 0; run < 16; ++run)
    ASSERT_TRUE(failed_with(migrate_for(1), reason::kShuttingDown));
  EXPECT_THAT(refusal_to_open(reason::kStoreFailed), HasSubstr("has not finished"));
  const Migration report = must(migrate([](Migration::Phase phase, uint64_t) {
    EXPECT_EQ(phase, Migration::Phase::kVerifying) << "Something was copied again.";
    return Status();
  }));
  EXPECT_EQ(report.start, Migration::Start::kResumed);
  EXPECT_EQ(report.tenants, 2U);
  EXPECT_EQ(report.records, 2U);
  EXPECT_EQ(report.message_ids, 3 + kBusyLetters);
  EXPECT_EQ(report.deliveries, 4 + kBusyLetters);
  EXPECT_EQ(report.attachments, 2U);

  store = open();
  EXPECT_NE(store->mail().epoch(), old_epoch);
  EXPECT_NE(must(store->peers()->group_of(kTenant)), must(store->peers()->group_of(kBusyTenant)));
  EXPECT_EQ(bodies(kBo), (Texts{"archived", "half read", "receipt"}));
  EXPECT_EQ(must(store->mail().depths(kTenant, std::vector{kBo})).at(0).messages, 2U);
  EXPECT_EQ(bodies(everything(), kBusyTenant).size(), kBusyLetters);
  EXPECT_EQ(submit(letter(4, "gone", {kAnn})).kind, Verdict::kDuplicate);
  Submission forgotten = letter(5, "too old", {kAnn});
  forgotten.sent_at -= 2h;
  EXPECT_EQ(submit(forgotten).kind, Verdict::kTooOld);
  EXPECT_EQ(must(begin_blob(2, 10)).stored, 4U);

  now += 1000h;
  sweep_blobs();
  now += 1000h;
  EXPECT_EQ(sweep_blobs(), 0U);
  EXPECT_TRUE(content(1, kCy) == file);
  EXPECT_EQ(must(migrate()).start, Migration::Start::kAlreadyDone);
}

TEST_F(KvrocksMigration, StartsOverIfTheSourceHasChangedAndRefusesOnceItIsDone) {
  fill_source();
  ASSERT_FALSE(migrate_for(100).ok());
  reopen();
  acknowledge(must(store->mail().read(kTenant, everything())).items.at(0).sequence);
  store.reset();
  const Migration report = must(migrate());
  EXPECT_EQ(report.start, Migration::Start::kOver);
  EXPECT_EQ(report.deliveries, 3 + kBusyLetters);

  reopen();
  submit(letter(9, "late", {kAnn}));
  store.reset();
  EXPECT_TRUE(failed_with(migrate(), kCannotMigrate));
}

TEST_F(KvrocksMigration, FindsACopyThatDiffers) {
  fill_source();
  const KvrocksCluster::Server& server = servers->server(0);
  for (const Bytes hash : {"letters", "ids:20833", "blobs"}) {
    ASSERT_TRUE(failed_with(migrate_for(100), reason::kShuttingDown));
    const Bytes key = kvrocks::key::of(kTenant, hash);
    const kvrocks::Reply stored = must(server.ask({"HGETALL", key}));
    Bytes value = stored[1].text;
    value.at(value.size() - 1) ^= 1;
    must(server.ask({"HSET", key, stored[0].text, value}));
    EXPECT_TRUE(failed_with(migrate(), kCannotMigrate)) << hash;
    refusal_to_open(reason::kStoreFailed);
  }
  EXPECT_EQ(must(migrate()).start, Migration::Start::kOver);
}

TEST_F(KvrocksMigration, RefusesAStoreThatIsInUse) {
  fill_source();
  must(open()->records().write(kDeployment, 0, {{RecordKind::kTenant, 1, "theirs"}}));
  EXPECT_TRUE(failed_with(migrate(), kCannotMigrate));
  EXPECT_EQ(must(open()->records().version(kDeployment)), 1U);
}

}  // namespace
}  // namespace smgate::gateway
