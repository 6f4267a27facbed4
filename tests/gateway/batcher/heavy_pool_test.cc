// Where the kernel may run the threads of a pool that is to fill the machine.

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <latch>
#include <set>

#include "gateway/batcher/scheduling.h"
#include "gateway/batcher/worker_pool.h"
#include "tests/support/eventually.h"

namespace smgate::gateway {
namespace {

using Cores = std::set<size_t>;

Cores cores_of(pid_t thread) {
  cpu_set_t set{};
  EXPECT_EQ(sched_getaffinity(thread, sizeof set, &set), 0);
  Cores cores;
  for (size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.insert(core);
  }
  return cores;
}

void confine_main_thread(const Cores& cores) {
  cpu_set_t set{};
  for (const size_t core : cores) CPU_SET(core, &set);
  ASSERT_EQ(sched_setaffinity(getpid(), sizeof set, &set), 0);
}

class HeavyPool : public testing::Test {
 protected:
  /// A thread of the pool, as it was in the middle of a task.
  struct Seen {
    pid_t thread = 0;
    Cores cores;
    int policy = 0;
  };

  void SetUp() override {
    if (all.size() < 2) GTEST_SKIP() << "It needs two cores.";
    first = *all.begin();
    second = *std::next(all.begin());
    confine_main_thread({first, second});
  }
  void TearDown() override { confine_main_thread(all); }

  static std::vector<Seen> visit_each(WorkerPool& pool) {
    struct Visit {
      std::vector<Seen> seen;
      std::latch all_there;
    };
    const size_t size = pool.size();
    const std::shared_ptr<Visit> visit(
        new Visit{std::vector<Seen>(size), std::latch(static_cast<ptrdiff_t>(size))});
    for (size_t i = 0; i < size; ++i) {
      pool.post([visit, i] {
        visit->seen[i] = {gettid(), cores_of(0), sched_getscheduler(0)};
        visit->all_there.arrive_and_wait();
      });
    }
    visit->all_there.wait();
    return visit->seen;
  }

  static bool come_to_sleep_on(WorkerPool& pool, const std::multiset<Cores>& wanted) {
    const std::vector<Seen> threads = visit_each(pool);
    return test::eventually([&] {
      std::multiset<Cores> found;
      for (const Seen& seen : threads) found.insert(cores_of(seen.thread));
      return found == wanted;
    });
  }

  const Cores all = cores_of(getpid());
  const int usual_policy = sched_getscheduler(0);
  size_t first = 0;
  size_t second = 0;
};

TEST_F(HeavyPool, SleepsOnACoreEachAndWorksOnAny) {
  WorkerPool pool("heavy", 2, WorkerPool::Duty::kHeavy);
  ASSERT_TRUE(come_to_sleep_on(pool, {{first}, {second}}));
  for (const Seen& seen : visit_each(pool)) {
    EXPECT_EQ(seen.cores, (Cores{first, second}));
    EXPECT_EQ(seen.policy, usual_policy == SCHED_OTHER ? SCHED_BATCH : usual_policy);
  }
}

TEST_F(HeavyPool, SpreadsOutAgainOnceItHasWorkedAtANewSize) {
  WorkerPool pool("heavy", 2, WorkerPool::Duty::kHeavy);
  ASSERT_TRUE(pool.resize(4));
  EXPECT_TRUE(come_to_sleep_on(pool, {{first}, {first}, {second}, {second}}));
  ASSERT_TRUE(pool.resize(2));
  EXPECT_TRUE(come_to_sleep_on(pool, {{first}, {second}}));
}

TEST_F(HeavyPool, FollowsAProcessThatIsConfinedWhileItSleeps) {
  WorkerPool pool("heavy", 2, WorkerPool::Duty::kHeavy);
  ASSERT_TRUE(come_to_sleep_on(pool, {{first}, {second}}));
  confine_main_thread({second});
  for (const Seen& seen : visit_each(pool)) EXPECT_EQ(seen.cores, Cores{second});
  EXPECT_TRUE(come_to_sleep_on(pool, {{second}, {second}}));
}

TEST_F(HeavyPool, TooFewThreadsToFillTheCoresChooseNone) {
  const AtHomeCore too_few(0, 1);
  EXPECT_EQ(cores_of(0), (Cores{first, second}));
}

TEST_F(HeavyPool, AThreadGetsTheCoresThatTheProcessHasGained) {
  confine_main_thread({first});
  std::jthread([this] {
    confine_main_thread({first, second});
    ASSERT_EQ(cores_of(0), Cores{first});
    static_cast<void>(AtHomeCore(0, 1));
    EXPECT_EQ(cores_of(0), (Cores{first, second}));
  }).join();
}

TEST_F(HeavyPool, ALightPoolIsLeftToTheKernel) {
  WorkerPool pool("light", 2);
  confine_main_thread({second});
  for (int round = 0; round < 10; ++round) {
    for (const Seen& seen : visit_each(pool)) {
      EXPECT_EQ(seen.cores, (Cores{first, second}));
      EXPECT_EQ(seen.policy, usual_policy);
    }
  }
}

}  // namespace
}  // namespace smgate::gateway
