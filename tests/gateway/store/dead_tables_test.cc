// What becomes of replaced tables while a merge of ids keeps RocksDB from deleting them.

#include "gateway/store/rocks/dead_tables.h"

#include <rocksdb/metadata.h>

#include <latch>

#include "base/file.h"
#include "gateway/store/rocks/erasure.h"
#include "gateway/store/rocks/keys.h"
#include "gateway/store/rocks/mender.h"
#include "tests/gateway/store/store_fixture.h"
#include "tests/support/eventually.h"

namespace smgate::gateway::rocks {
namespace {

/// Keeps the writer of one table waiting.
class HeldTable final : public rocksdb::FileSystemWrapper {
 public:
  HeldTable() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  const char* Name() const override { return "HeldTable"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    if (name.ends_with(".sst") && holds_next.exchange(false)) {
      reached.count_down();
      released.wait();
    }
    return target()->NewWritableFile(name, options, file, debug);
  }

  std::atomic<bool> holds_next = false;
  std::latch reached{1};
  std::latch released{1};
};

class DuringAMerge : public testing::Test {
 protected:
  DuringAMerge() {
    store(database->ids(), "id", "old");
    store(database->ids(), "id", "new");
    files->holds_next = true;
    merge = std::jthread([this] { compact(database->ids()); });
    files->reached.wait();
  }
  ~DuringAMerge() override { end_merge(); }

  void end_merge() {
    if (!merge.joinable()) return;
    files->released.count_down();
    merge.join();
  }

  /// In a table of its own, whose path it returns.
  std::filesystem::path store(Family* family, const Bytes& key, const Bytes& value) {
    EXPECT_TRUE(database->db().Put({}, family, key, value).ok());
    // Tables of one key do not overlap, and a compaction would only move them.
    EXPECT_TRUE(database->db().Put({}, family, key + "+", "").ok());
    EXPECT_TRUE(database->db().Flush({}, family).ok());
    rocksdb::ColumnFamilyMetaData tables;
    database->db().GetColumnFamilyMetaData(family, &tables);
    return scratch.path() / tables.levels.at(0).files.at(0).relative_filename;
  }

  void compact(Family* family) {
    EXPECT_TRUE(database->db().CompactRange({}, family, nullptr, nullptr).ok());
  }

  void replace_mail() {
    store(database->log(), "bundle", "rewritten");
    compact(database->log());
  }

  /// Enough times for RocksDB's threads to have let go of the tables, which they do a little late.
  void empty_out_for_a_while() {
    for (int round = 0; round < 20; ++round) {
      database->dead_tables().empty_out(database->db(), database->log(), {});
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  /// With its name still there, so that it is not RocksDB that has freed it.
  bool is_emptied(const std::filesystem::path& table) {
    const Mender mender(*database);
    return test::eventually([&] { return std::filesystem::file_size(table) == 0; });
  }

  Bytes stored_mail() {
    Bytes value;
    EXPECT_TRUE(database->db().Get({}, database->log(), "bundle", &value).ok());
    return value;
  }

  const test::ScratchDir scratch;
  const std::shared_ptr<HeldTable> files = std::make_shared<HeldTable>();
  const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(files);
  std::unique_ptr<Database> database =
      must(Database::open({.folder = scratch.path(), .env = env.get()}));
  std::jthread merge;
  const Bytes mail = random_bytes(3'000'000);
};

TEST_F(DuringAMerge, DeletedMailLeavesTheDiskAndItsTablesNameGoesAfterwards) {
  const std::filesystem::path table = store(database->log(), "bundle", mail);
  replace_mail();
  EXPECT_TRUE(is_emptied(table));
  end_merge();
  EXPECT_TRUE(test::eventually([&] { return !std::filesystem::exists(table); }));
  EXPECT_EQ(stored_mail(), "rewritten");
}

TEST_F(DuringAMerge, ADeletedTenantsRecordsLeaveTheDisk) {
  constexpr TenantId kTenant{1};
  const std::filesystem::path table =
      store(database->meta(), key::record(kTenant, RecordKind::kUser, 7), "held keys");
  rocksdb::WriteBatch batch;
  delete_keys_of(*database, kTenant, batch);
  must(database->write(batch));
  must(purge_files_of(*database, kTenant));
  EXPECT_TRUE(is_emptied(table));
}

TEST_F(DuringAMerge, ACrashThatLeavesAnEmptiedTableLosesNothing) {
  const std::filesystem::path table = store(database->log(), "bundle", mail);
  replace_mail();
  ASSERT_TRUE(is_emptied(table));
  const test::ScratchDir crashed;
  for (const auto& file : std::filesystem::directory_iterator(scratch.path())) {
    std::error_code just_deleted;
    std::filesystem::copy(file, crashed.path(), just_deleted);
  }
  ASSERT_TRUE(std::filesystem::exists(crashed.path() / table.filename()));
  end_merge();
  database = must(Database::open({crashed.path()}));
  EXPECT_EQ(stored_mail(), "rewritten");
  database.reset();
}

TEST_F(DuringAMerge, ATableThatACompactionOnlyMovedStaysWhole) {
  const std::filesystem::path table = store(database->log(), "bundle", mail);
  compact(database->log());
  empty_out_for_a_while();
  EXPECT_GT(std::filesystem::file_size(table), mail.size());
  EXPECT_TRUE(stored_mail() == mail);
}

TEST_F(DuringAMerge, ATableStaysWholeUntilItsReaderHasFinished) {
  const std::filesystem::path table = store(database->log(), "bundle", mail);
  std::unique_ptr<rocksdb::Iterator> reader(database->db().NewIterator({}, database->log()));
  replace_mail();
  empty_out_for_a_while();
  reader->SeekToFirst();
  EXPECT_TRUE(reader->Valid() && reader->value() == mail);
  reader.reset();
  EXPECT_TRUE(is_emptied(table));
}

TEST_F(DuringAMerge, ATableStaysWholeWhileASnapshotIsMadeAndWhileItLasts) {
  const std::filesystem::path table = store(database->log(), "bundle", mail);
  const Bytes whole = must(read_file(table));
  ASSERT_TRUE(database->db().DisableFileDeletions().ok());  // As a checkpoint does.
  replace_mail();
  empty_out_for_a_while();
  const std::filesystem::path link = scratch.path() / "snapshot";
  std::filesystem::create_hard_link(table, link);
  ASSERT_TRUE(database->db().EnableFileDeletions(false).ok());
  empty_out_for_a_while();
  EXPECT_TRUE(must(read_file(link)) == whole);
  std::filesystem::remove(link);
  EXPECT_TRUE(is_emptied(table));
}

}  // namespace
}  // namespace smgate::gateway::rocks
