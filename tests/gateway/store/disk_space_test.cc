// Measures the store's folder.

#include <rocksdb/metadata.h>

#include <set>

#include "base/file.h"
#include "gateway/store/rocks/blob_files.h"
#include "gateway/store/rocks/reclaimer.h"
#include "tests/gateway/store/store_fixture.h"
#include "tests/support/eventually.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

class DiskSpace : public StoreFixture, public testing::Test {
 protected:
  /// What an empty store's own files may take.
  static constexpr size_t kEmpty = 400'000;

  DiskSpace() { reopen(); }

  /// Returns the sequences.
  std::vector<Acknowledgement> post(int letters, size_t bytes, char fill, Time expires_at,
                                    TenantId tenant = kTenant) {
    std::vector<Acknowledgement> posted;
    for (int i = 0; i < letters; ++i) {
      const Submission sent = letter(++last_id, Bytes(bytes, fill), {kAnn}, expires_at);
      posted.push_back({submit(sent, tenant).first_sequence});
    }
    return posted;
  }

  /// As the sweeper does, once a round.
  void reclaim(int rounds) {
    for (int round = 0; round < rounds; ++round) must(store->reclaim({}));
  }

  std::set<std::filesystem::path> files(std::string_view extension = {}) const {
    std::set<std::filesystem::path> found;
    for (const auto& file : std::filesystem::recursive_directory_iterator(scratch.path())) {
      if (extension.empty() || file.path().extension() == extension) found.insert(file);
    }
    return found;
  }

  size_t folder_bytes() const {
    size_t bytes = 0;
    for (const auto& file : files()) bytes += test::size_or_zero(file);
    return bytes;
  }

  /// RocksDB unlinks files on a thread of its own, just after it has finished with them.
  testing::AssertionResult shrinks_below(size_t bytes) const {
    if (test::eventually([&] { return folder_bytes() < bytes; }))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it has " << folder_bytes();
  }

  uint64_t last_id = 0;
};

TEST_F(DiskSpace, RoomToMergeTheIdsIsNotCountedAsFree) {
  std::vector<Submission> sent;
  for (uint64_t id = 1; id <= 5000; ++id) sent.push_back(letter(id, "a", {kAnn}));
  must(commit(sent));
  reopen();
  reclaim(1);
  // Other programs change the free space too, though seldom within one of these rounds.
  EXPECT_TRUE(test::eventually([&] {
    const uint64_t before = std::filesystem::space(scratch.path()).available;
    const uint64_t counted = store->free_bytes();
    const bool is_steady = std::filesystem::space(scratch.path()).available == before;
    return is_steady && counted + 150'000 < before && counted + 400'000 > before;
  }));
}

TEST_F(DiskSpace, ExpiredMailLeavesTheTablesAndTheWriteAheadLog) {
  post(20, 100'000, 'x', kNow + 1h);
  reopen();  // Which moves it into a table.
  post(20, 100'000, 'x', kNow + 1h);
  post(1, 100'000, 'k', kNow + 9h);
  EXPECT_EQ(sweep(kNow + 2h), 40U);
  EXPECT_GT(folder_bytes(), 4'000'000U);
  reclaim(2);
  EXPECT_TRUE(shrinks_below(kEmpty + 100'000));
  reopen();
  EXPECT_TRUE(bodies(kAnn) == Texts{Bytes(100'000, 'k')});
}

TEST_F(DiskSpace, AcknowledgedMailLeavesAtOnceIfThatPaysAndLaterIfNot) {
  const auto most = post(10, 1'000'000, 'x', kNow + 1h);
  const auto few = post(2, 500'000, 'y', kNow + 1h);
  reclaim(2);
  must(commit({}, few));
  reclaim(2);
  EXPECT_GT(folder_bytes(), 11'000'000U);
  reclaim(4);
  EXPECT_TRUE(shrinks_below(kEmpty + 10'000'000));
  must(commit({}, most));
  reclaim(2);
  EXPECT_TRUE(shrinks_below(kEmpty));
}

TEST_F(DiskSpace, ALoneLetterLeavesThoughItAndItsDeletionHaveATableEach) {
  const auto lone = post(1, 3'000'000, 'x', kNow + 1h);
  reopen();
  must(commit({}, lone));
  reclaim(2);
  EXPECT_TRUE(shrinks_below(kEmpty));
}

TEST_F(DiskSpace, NeitherABusyStoreNorATidyOneIsCompactedOverAndOver) {
  for (int round = 0; round < 10; ++round) {
    must(commit({}, post(2, 100'000, 'x', kNow + 1h)));
    reclaim(1);
  }
  EXPECT_TRUE(files(".sst").empty());

  post(1, 100'000, 'k', kNow + 1h);
  reclaim(2);
  ASSERT_TRUE(shrinks_below(kEmpty + 100'000));
  const auto tidy = files(".sst");
  reclaim(10);
  EXPECT_TRUE(std::ranges::includes(tidy, files(".sst")));
}

TEST_F(DiskSpace, ABusyStoreIsCompactedOnceThereIsMuchToGain) {
  post(18, 4'000'000, 'x', kNow + 1h);
  sweep(kNow + 2h);
  reclaim(1);
  EXPECT_TRUE(shrinks_below(kEmpty));
}

TEST_F(DiskSpace, AnAttachmentNeverEntersTheLogAndLeavesWithItsSweep) {
  put_blob(1, Bytes(3'000'000, 'x'));
  for (const auto& log : files(".log")) EXPECT_LT(std::filesystem::file_size(log), 10'000U);
  EXPECT_GT(folder_bytes(), 3'000'000U);
  now += 24h;
  sweep_blobs();
  EXPECT_LT(folder_bytes(), kEmpty);
}

TEST_F(DiskSpace, StartUpRemovesAFileThatOutlivedItsAttachment) {
  put_blob(1, "expires");
  const std::filesystem::path file = *files(".chunks").begin();
  now += 24h;
  put_blob(2, "stays");
  sweep_blobs();
  must(write_private_file(file, "expires"sv, IfExists::kFail));
  reopen();
  EXPECT_EQ(files(".chunks").size(), 1U);
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST(Reclaimer, MergesAValueAndItsDeletionThatAreInTheLastLevelAlready) {
  const test::ScratchDir scratch;
  const auto database = must(rocks::Database::open({scratch.path()}));
  rocksdb::DB& db = database->db();
  rocks::Family* log = database->log();
  const auto tables = [&] {
    rocksdb::ColumnFamilyMetaData found;
    db.GetColumnFamilyMetaData(log, &found);
    return found.file_count;
  };
  ASSERT_TRUE(db.Put({}, log, "key", "value").ok() && db.Flush({}, log).ok());
  ASSERT_TRUE(db.Delete({}, log, "key").ok() && db.CompactRange({}, log, nullptr, nullptr).ok());
  ASSERT_EQ(tables(), 2U);

  rocks::Reclaimer reclaimer(*database);
  for (int round = 0; round < 2; ++round) must(reclaimer.run(0, {}));
  EXPECT_EQ(tables(), 0U);
}

TEST(BlobFiles, WritingTheFirstBytesAgainKeepsThoseAfterThem) {
  const test::ScratchDir scratch;
  const rocks::BlobFiles files({scratch.path()});
  must(files.write("name", 0, "abcd"sv));
  must(files.write("name", 0, "ab"sv));
  EXPECT_EQ(must(files.read("name", 0, 4, false)), "abcd");
}

}  // namespace
}  // namespace smgate::gateway
