#include "gateway/allocator.h"

#include <gtest/gtest.h>
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string>
#include <vector>

namespace smgate::gateway {
namespace {

constexpr size_t kShare = size_t{16} << 20;
/// Gaps too small for a piece are used first, and are not faulted in.
constexpr double kFew = 0.2;

class PrefaultedHeap : public testing::Test {
 protected:
  void SetUp() override {
    if (madvise(nullptr, 0, MADV_POPULATE_WRITE) != 0) GTEST_SKIP() << "It needs Linux 5.14.";
    size_t size = sizeof arenas;
    ASSERT_EQ(mallctl("opt.narenas", &arenas, &size, nullptr, 0), 0);
    purge();
  }

  /// As jemalloc does by itself, in time.
  static void purge() {
    const std::string command = "arena." + std::to_string(MALLCTL_ARENAS_ALL) + ".purge";
    ASSERT_EQ(mallctl(command.c_str(), nullptr, nullptr, nullptr, 0), 0);
  }

  /// Fills half a share with buffers, and returns the part of their pages that took a fault.
  double faults_in(unsigned arena) {
    constexpr size_t kBufferBytes = size_t{64} << 10;
    EXPECT_EQ(mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena), 0);
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_THREAD, &before);
    for (size_t size = 0; size < kShare / 2; size += kBufferBytes) {
      kept.emplace_back(kBufferBytes, 'x');
    }
    getrusage(RUSAGE_THREAD, &after);
    return 2.0 * static_cast<double>((after.ru_minflt - before.ru_minflt) * getpagesize()) / kShare;
  }

  unsigned arenas = 0;
  std::vector<std::string> kept;
};

TEST_F(PrefaultedHeap, SparesEveryArenaItsFaultsHoweverLongThePagesWait) {
  ASSERT_GT(faults_in(0), 0.9);
  EXPECT_EQ(prefault_heap(arenas * kShare), arenas * kShare);
  purge();
  for (unsigned arena = 0; arena < arenas; ++arena) EXPECT_LT(faults_in(arena), kFew) << arena;
}

TEST_F(PrefaultedHeap, GivesPagesBackOnceTheyHaveBeenUsed) {
  prefault_heap(arenas * kShare);
  ASSERT_LT(faults_in(0), kFew);
  kept.clear();
  purge();
  EXPECT_GT(faults_in(0), 0.9);
}

}  // namespace
}  // namespace smgate::gateway
