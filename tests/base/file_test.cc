#include "base/file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>

#include "base/random.h"
#include "tests/support/results.h"
#include "tests/support/scratch_dir.h"

namespace smgate {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;
using test::failed_with;
using test::must;

class File : public ::testing::Test {
 protected:
  auto entries() const { return std::distance(fs::directory_iterator(scratch.path()), {}); }

  test::ScratchDir scratch;
  fs::path path = scratch.path() / "file";
};

TEST_F(File, ReadsBackWhatWasWrittenWhateverItsSize) {
  for (const size_t size : {200'000, 65'537, 65'536, 1, 0}) {
    const Bytes content = random_bytes(size);
    must(write_private_file(path, content, IfExists::kReplace));
    EXPECT_TRUE(must(read_file(path)) == content) << size;
  }
  EXPECT_EQ(entries(), 1);
}

TEST_F(File, IsPrivateEvenWhereItReplacesAPublicOne) {
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  must(write_private_file(path, "first"sv, IfExists::kFail));
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
  fs::permissions(path, fs::perms::all);
  must(write_private_file(path, "second"sv, IfExists::kReplace));
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
}

TEST_F(File, IsNotReplacedUnlessThatIsAskedFor) {
  must(write_private_file(path, "first"sv, IfExists::kFail));
  const Status status = write_private_file(path, "second"sv, IfExists::kFail);
  ASSERT_TRUE(failed_with(status, kFileError));
  EXPECT_EQ(status.error().message, "Cannot write " + path.string() + ": File exists.");
  EXPECT_EQ(must(read_file(path)), "first");
  EXPECT_EQ(entries(), 1);
}

TEST_F(File, StaysAsItWasWhenAWriteFailsHalfWay) {
  must(write_private_file(path, "before"sv, IfExists::kFail));
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{.rlim_cur = 100, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const Status status = write_private_file(path, Bytes(200, 'x'), IfExists::kReplace);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(failed_with(status, kFileError));
  EXPECT_EQ(must(read_file(path)), "before");
  EXPECT_EQ(entries(), 1);
}

TEST_F(File, MayBeNamedWithoutAFolder) {
  const fs::path before = fs::current_path();
  fs::current_path(scratch.path());
  const Status status = write_private_file("file", "here"sv, IfExists::kFail);
  fs::current_path(before);
  EXPECT_TRUE(test::succeeded(status));
  EXPECT_EQ(must(read_file(path)), "here");
}

TEST_F(File, AnErrorNamesThePathAndTheCause) {
  EXPECT_EQ(read_file(path).error().message,
            "Cannot read " + path.string() + ": No such file or directory.");
  EXPECT_EQ(read_file(scratch.path()).error().message,
            "Cannot read " + scratch.path().string() + ": Is a directory.");
  EXPECT_EQ(write_private_file(path / "inner", "x"sv, IfExists::kFail).error().message,
            "Cannot write " + (path / "inner").string() + ": No such file or directory.");
}

}  // namespace
}  // namespace smgate
