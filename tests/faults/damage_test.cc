// Bytes that have changed on the disk.

#include <fstream>

#include "gateway/store/rocks/database.h"
#include "tests/faults/machine.h"
#include "tests/faults/wire.h"
#include "tests/gateway/store/store_fixture.h"
#include "tests/sdk/fixture.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

using gateway::rocks::Database;

/// Flips a byte of a closed store, that far into the family's newest table.
void damage_table(const std::filesystem::path& store, const std::string& family,
                  std::initializer_list<double> places = {0.5}) {
  std::vector<rocksdb::LiveFileMetaData> tables;
  must(Database::open({store}))->db().GetLiveFilesMetaData(&tables);
  const auto table =
      std::ranges::find(tables, family, &rocksdb::LiveFileMetaData::column_family_name);
  ASSERT_TRUE(table != tables.end());
  std::fstream file(store / table->relative_filename);
  for (const double place : places) {
    const auto offset = static_cast<std::streamoff>(place * static_cast<double>(table->size));
    const int byte = file.seekg(offset).get();
    file.seekp(offset).put(static_cast<char>(~byte));
  }
}

class DamagedStore : public gateway::StoreFixture, public testing::Test {
 protected:
  static constexpr uint64_t kLetters = 300;

  DamagedStore() { reopen(); }

  static Bytes body(uint64_t id) { return std::to_string(id) + Bytes(5000, ' '); }

  /// Each in a bundle of its own, and so in a block of its own.
  std::vector<gateway::Sequence> fill() {
    std::vector<gateway::Sequence> sequences;
    sequences.reserve(kLetters);
    for (uint64_t id = 0; id < kLetters; ++id) {
      sequences.push_back(submit(letter(id, body(id), {kAnn, kBo})).first_sequence);
    }
    return sequences;
  }

  /// Moves all that there is to the bottom level.
  void compact() {
    store.reset();
    {
      const auto database = must(Database::open({scratch.path()}));
      for (gateway::rocks::Family* family : database->families()) {
        ASSERT_TRUE(database->db().CompactRange({}, family, nullptr, nullptr).ok());
      }
    }
    reopen();
  }

  void damage(const std::string& family, std::initializer_list<double> places = {0.5}) {
    store.reset();
    damage_table(scratch.path(), family, places);
    reopen();
  }

  bool reported(std::string_view fault, std::string_view words = {}) {
    std::ranges::move(store->take_incidents(), std::back_inserter(incidents));
    return std::ranges::any_of(incidents, [&](const gateway::Incident& incident) {
      return incident.fault == fault && incident.line.find(words) != std::string::npos;
    });
  }
  bool is_set_aside() {
    return eventually([&] { return reported("damaged_table", "set aside"); });
  }

  /// The letters from `first` on are in their places, but for `lost` of them.
  void expect_mail(gateway::MailboxId mailbox, uint64_t first, size_t lost) {
    const gateway::Texts found = bodies(mailbox);
    ASSERT_EQ(found.size(), kLetters - first);
    EXPECT_EQ(static_cast<size_t>(std::ranges::count(found, "(damaged)")), lost);
    for (size_t i = 0; i < found.size(); ++i) {
      EXPECT_TRUE(found[i] == "(damaged)" || found[i] == body(first + i)) << i;
    }
  }

  void put_records(gateway::TenantId tenant, char filling, uint64_t count = 200,
                   uint64_t step = 1) {
    std::vector<gateway::RecordChange> changes;
    changes.reserve(count);
    for (uint64_t i = 0; i < count; ++i) {
      changes.push_back({gateway::RecordKind::kUser, i * step, Bytes(500, filling)});
    }
    must(store->records().write(tenant, version++, changes));
  }

  std::vector<gateway::Incident> incidents;
};

TEST_F(DamagedStore, LosesOnlyTheMailInTheDamagedBlocksAtAnyLevel) {
  const auto sequences = fill();
  damage("log", {0.3, 0.6});
  expect_mail(kAnn, 0, 2);
  ASSERT_TRUE(is_set_aside());
  EXPECT_FALSE(std::filesystem::is_empty(scratch.path() / "damaged"));
  expect_mail(kAnn, 0, 2);

  compact();
  incidents.clear();
  damage("log");
  must(commit({}, {{sequences[0]}, {sequences[0] + 1}}));
  expect_mail(kAnn, 1, 3);
  ASSERT_TRUE(is_set_aside());
  compact();
  expect_mail(kBo, 1, 3);
}

TEST_F(DamagedStore, TakesWritesAfterCompactionHasMetTheDamage) {
  const auto sequences = fill();
  damage("log");
  for (const gateway::Sequence first : {sequences.front(), sequences.back()}) {
    must(commit({}, {{first}, {first + 1}}));
  }
  EXPECT_TRUE(eventually([&] { return !store->reclaim({}); }));
  EXPECT_TRUE(succeeded(store->health()));
  EXPECT_EQ(submit(letter(kLetters, body(kLetters - 1), {kAnn})).kind, gateway::Verdict::kStored);
  EXPECT_TRUE(reported("compaction_failed"));
  ASSERT_TRUE(is_set_aside());
  compact();
  expect_mail(kAnn, 1, 1);
}

TEST_F(DamagedStore, RebuildsManifestsThatWereInADamagedBlock) {
  fill();
  damage("index");
  EXPECT_TRUE(reported("damaged_table", "set aside") && reported("damaged_index"));
  expect_mail(kAnn, 0, 0);
  reopen();
  EXPECT_TRUE(store->take_incidents().empty());
  expect_mail(kBo, 0, 0);
}

TEST_F(DamagedStore, RebuildsManifestsThatMakeNoSenseAndKeepsTheirAcknowledgements) {
  acknowledge(fill().front());
  const uint64_t stored_bytes = store->mail().stored_bytes(kTenant);
  store.reset();
  edit_in_store(scratch.path(), "index", [](std::string& value) {
    if (value.size() > 16) value = "rubbish";  // A progress is shorter.
  });
  reopen();
  EXPECT_TRUE(reported("damaged_index"));
  expect_mail(kAnn, 1, 0);
  expect_mail(kBo, 0, 0);
  EXPECT_EQ(store->mail().stored_bytes(kTenant), stored_bytes);
}

TEST_F(DamagedStore, TakesMailWhoseIdsWereInADamagedBlockAndRemembersTheRest) {
  fill();
  damage("ids");
  std::vector<gateway::Submission> again;
  again.reserve(kLetters);
  for (uint64_t id = 0; id < kLetters; ++id) again.push_back(letter(id, body(id), {kAnn, kBo}));
  const auto duplicates = [&] {
    return static_cast<uint64_t>(std::ranges::count(
        must(commit(again)).submissions, gateway::Verdict::kDuplicate, &gateway::Verdict::kind));
  };
  const uint64_t remembered = duplicates();
  EXPECT_TRUE(remembered > kLetters / 2 && remembered < kLetters) << remembered;
  EXPECT_TRUE(reported("damaged_id"));
  ASSERT_TRUE(is_set_aside());
  EXPECT_EQ(duplicates(), kLetters);
}

TEST_F(DamagedStore, NeverFallsBackOnAnEarlierValueOfARecord) {
  put_records(kTenant, 'a');
  compact();
  put_records(kTenant, 'r');
  damage("default");
  for (int start = 0; start < 2; ++start) {
    size_t found = 0;
    must(store->records().scan(kTenant, gateway::RecordKind::kUser, [&](uint64_t, ByteView value) {
      EXPECT_EQ(value[0], 'r') << "a revocation is undone";
      ++found;
      return Status();
    }));
    EXPECT_TRUE(found > 180 && found < 200) << found;
    EXPECT_TRUE(reported("damaged_table", "set aside"));
    compact();
  }
}

TEST_F(DamagedStore, KeepsTheOlderRecordsThatLieBetweenThoseOfADamagedBlock) {
  put_records(kTenant, 'a', 2000);
  compact();
  put_records(kTenant, 'r', 100, 20);
  damage("default");
  std::array<size_t, 2> found{};
  must(store->records().scan(kTenant, gateway::RecordKind::kUser, [&](uint64_t id, ByteView value) {
    EXPECT_EQ(value[0], id % 20 == 0 ? 'r' : 'a');
    ++found[id % 20 == 0 ? 1 : 0];
    return Status();
  }));
  EXPECT_EQ(found[0], 1900U);
  EXPECT_TRUE(reported("damaged_table", "at least " + std::to_string(100 - found[1]) + ";"));
}

TEST_F(DamagedStore, DeliversTheOlderMailThatADamagedBlockSpans) {
  fill();
  compact();
  // These sort on either side of the tenant's letters.
  submit(letter(1, Bytes(1000, 'a'), {kCy}), gateway::kDeployment);
  submit(letter(1, Bytes(100'000, 'b'), {kCy}), kOtherTenant);
  damage("log");
  expect_mail(kAnn, 0, 0);
  EXPECT_EQ(bodies(everything(), kOtherTenant), gateway::Texts{"(damaged)"});
}

TEST_F(DamagedStore, DoesNotGoOnWithoutTheDeploymentsOwnRecords) {
  put_records(gateway::kDeployment, 'k');
  damage("default");
  const auto ignore = [](uint64_t, ByteView) { return Status(); };
  EXPECT_TRUE(
      failed_with(store->records().scan(gateway::kDeployment, gateway::RecordKind::kUser, ignore),
                  reason::kDamaged));
  EXPECT_TRUE(reported("damaged_table", "restore the store from a backup"));
}

TEST(DamagedGateway, ReportsDamagedMailAndDeliversWhatIsBehindIt) {
  Bots bots;
  ASSERT_EQ(bots.submit(0, 9, 70'000), "accepted");
  ASSERT_EQ(bots.gateway.terminate(), 0);
  damage_table(bots.gateway.data_dir() / "store", "log");
  bots.gateway.restart();
  ASSERT_EQ(bots.submit(9), "accepted");

  for (int reading = 0; reading < 2; ++reading) {
    const std::vector<v1::Delivery> mail = bots.waiting();
    ASSERT_EQ(mail.size(), 10U);
    EXPECT_EQ(mail[4].error().reason(), "DAMAGED");
    for (const uint64_t number : {0, 1, 2, 3, 5, 6, 7, 8, 9}) {
      EXPECT_EQ(Bots::number_in(mail[number]), number);
    }
    EXPECT_TRUE(eventually([&] { return count_of(bots.gateway, "damaged_table") == 1; }));
  }
  EXPECT_GE(count_of(bots.gateway, "damaged_mail"), 1U);
}

TEST(DamagedGateway, StartsWithoutAUserWhoseRecordIsDamagedAndKeepsItsRevokedDeviceOut) {
  Bots bots;
  const sdk::Directory directory = sdk::Backend(bots.credential).directory();
  const sdk::Device stolen = bots.gateway.enrol("acme", {"cy", "phone"});
  const std::string session = must(stolen.connection().token());
  // So that it is the only value of its size.
  for (int i = 0; i < 15; ++i) must(directory.add_held_device({"cy", std::to_string(i)}));
  must(directory.revoke({"cy", "phone"}));
  must(directory.put_group("all", {"ann", "bo", "cy"}));
  ASSERT_EQ(bots.gateway.terminate(), 0);
  edit_in_store(bots.gateway.data_dir() / "store", "default", [](std::string& value) {
    if (value.size() > 3000) value[100] ^= 1;
  });
  bots.gateway.restart();

  EXPECT_EQ(count_of(bots.gateway, "damaged_record"), 1U);
  EXPECT_EQ(WireCall(dial(bots.gateway), "RelayService/Subscribe", session).outcome(), "REVOKED");
  const sdk::Connection again(bots.credential.contact(), stolen.identity());
  EXPECT_TRUE(failed_with(again.token(), reason::kLoginFailed));
  must(sdk::Backend(bots.credential)
           .send({"ann", "bot"}, sdk::Outgoing{.body = "7", .group = "all"}));
  EXPECT_EQ(bots.waiting_numbers(), std::vector<uint64_t>{7});
}

}  // namespace
}  // namespace smgate::test
