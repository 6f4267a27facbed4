// How the store's housekeeping keeps out of the way of commits.

#include <sys/resource.h>

#include <fstream>

#include "base/file.h"
#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/gentle_files.h"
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

TEST_F(GentleDeletion, ReportsAFileThatIsNotThere) {
  EXPECT_TRUE(remove(scratch.path() / "other").IsPathNotFound());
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
