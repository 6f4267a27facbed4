// How the store's housekeeping keeps out of the way of commits.

#include <sys/resource.h>

#include <fstream>
#include <thread>

#include "base/file.h"
#include "gateway/store/rocks/courtesy.h"
#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/gentle_files.h"
#include "gateway/store/rocks/pace.h"
#include "tests/gateway/store/store_fixture.h"

namespace smgate::gateway::rocks {
namespace {

namespace fs = std::filesystem;

class GentleDeletion : public testing::Test {
 protected:
  GentleDeletion() { must(write_private_file(file, content, IfExists::kFail)); }

  rocksdb::IOStatus remove(const fs::path& path) { return files.DeleteFile(path, {}, nullptr); }

  const test::ScratchDir scratch;
  const fs::path file = scratch.path() / "000001.log";
  const Bytes content = random_bytes(5'000'000);
  GentleFiles files{rocksdb::FileSystem::Default()};
};

TEST_F(GentleDeletion, LeavesNoMoreThanAPieceToBeFreedAtOnce) {
  std::ifstream still_open(file);
  ASSERT_TRUE(remove(file).ok());
  EXPECT_FALSE(fs::exists(file));
  const std::streamoff left = still_open.seekg(0, std::ios::end).tellg();
  EXPECT_GT(left, 0);
  EXPECT_LE(left, 1 << 20);
}

TEST_F(GentleDeletion, SparesAFileThatASnapshotOrALinkStillNames) {
  const fs::path snapshot = scratch.path() / "snapshot";
  const fs::path link = scratch.path() / "link";
  fs::create_hard_link(file, snapshot);
  fs::create_symlink(snapshot, link);
  ASSERT_TRUE(remove(file).ok());
  ASSERT_TRUE(remove(link).ok());
  EXPECT_TRUE(must(read_file(snapshot)) == content);
}

TEST_F(GentleDeletion, EmptyingSparesASnapshotsFileWhoseFirstNameIsDeletedMeanwhile) {
  constexpr int kRounds = 3000;
  const fs::path snapshot = scratch.path() / "snapshot";
  fs::rename(file, snapshot);
  const std::jthread emptier([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) empty_gently(file);
  });
  for (int round = 0; round < kRounds; ++round) {
    fs::create_hard_link(snapshot, file);
    ASSERT_TRUE(remove(file).ok());
  }
  EXPECT_EQ(fs::file_size(snapshot), content.size());
}

TEST_F(GentleDeletion, ReportsAFileThatIsNotThere) {
  EXPECT_TRUE(remove(scratch.path() / "other").IsPathNotFound());
}

using namespace std::chrono_literals;

class PaceTest : public testing::Test {
 protected:
  /// The time that a job of this much work rests.
  Pace::Duration rest_in_job(Pace::Duration work) {
    const Instant start = now;
    pace.begin_job(now);
    for (Pace::Duration done{}; done < work; done += Pace::kStint) {
      now += Pace::kStint;
      now += pace.take_rest(now);
    }
    pace.end_job(now);
    return now - start - work;
  }

  Pace pace{250ms};
  Instant now{1h};
};

TEST_F(PaceTest, AJobWithTimeToSpareWorksAFifthOfTheTime) { EXPECT_EQ(rest_in_job(10ms), 40ms); }

TEST_F(PaceTest, ALongJobRestsNoMoreThanTheLimitHoweverIdleThePoolWas) {
  EXPECT_EQ(rest_in_job(1s), 250ms);
}

TEST_F(PaceTest, AQueueOfJobsGetsNoRestAndAGapEarnsHalfOfItself) {
  rest_in_job(1s);
  EXPECT_EQ(rest_in_job(1s), 0s);
  now += 100ms;
  EXPECT_EQ(rest_in_job(1s), 50ms);
}

TEST_F(PaceTest, AJobEarnsNothingForTheTimeInWhichAnotherWorked) {
  rest_in_job(1s);
  pace.begin_job(now);
  now += 1s;
  EXPECT_EQ(pace.take_rest(now), 0s);
  EXPECT_EQ(rest_in_job(1s), 0s);
}

class TableWrites final : public rocksdb::EventListener {
 public:
  bool ShouldBeNotifiedOnFileIO() override { return true; }
  void OnFileWriteFinish(const rocksdb::FileOperationInfo& write) override {
    if (!write.path.ends_with(".sst")) return;
    largest = std::max<size_t>(largest, write.length);
    if (write.duration >= 2ms) ++rested;
  }

  std::atomic<size_t> largest = 0;
  std::atomic<int> rested = 0;
};

TEST(GentleWriting, ATableGoesOutInSmallPiecesWithRestsAndReadsBackWhole) {
  const test::ScratchDir scratch;
  const auto env =
      rocksdb::NewCompositeEnv(std::make_shared<GentleFiles>(rocksdb::FileSystem::Default()));
  const auto writes = std::make_shared<TableWrites>();
  rocksdb::Options options;
  options.create_if_missing = true;
  options.env = env.get();
  options.listeners = {writes, std::make_shared<Courtesy>()};
  rocksdb::DB* opened = nullptr;
  ASSERT_TRUE(rocksdb::DB::Open(options, scratch.path(), &opened).ok());
  const std::unique_ptr<rocksdb::DB> db(opened);

  const Bytes value = random_bytes(8000);
  for (int i = 0; i < 3000; ++i) ASSERT_TRUE(db->Put({}, std::to_string(i), value).ok());
  std::this_thread::sleep_for(100ms);  // Earns the rests, whichever test flushed before.
  ASSERT_TRUE(db->Flush({}).ok());
  EXPECT_GE(writes->rested, 5);
  EXPECT_LE(writes->largest, 64U << 10);
  for (int i = 0; i < 3000; ++i) {
    Bytes read;
    ASSERT_TRUE(db->Get({}, std::to_string(i), &read).ok());
    ASSERT_TRUE(read == value);
  }
}

TEST(Courtesy, TheThreadThatFlushesGivesWayAndTheOneThatAskedDoesNot) {
  const int ours = getpriority(PRIO_PROCESS, 0);
  if (ours == 19) GTEST_SKIP() << "This process has the lowest priority already.";
  const test::ScratchDir scratch;
  const auto database = must(Database::open({scratch.path()}));
  ASSERT_TRUE(database->db().Flush({}).ok());

  int lowest = ours;
  for (const auto& thread : fs::directory_iterator("/proc/self/task")) {
    const auto id = static_cast<id_t>(std::stoul(thread.path().filename()));
    lowest = std::max(lowest, getpriority(PRIO_PROCESS, id));
  }
  EXPECT_GT(lowest, ours);
  EXPECT_EQ(getpriority(PRIO_PROCESS, 0), ours);
}

}  // namespace
}  // namespace smgate::gateway::rocks
