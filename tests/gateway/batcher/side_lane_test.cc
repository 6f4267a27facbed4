#include "gateway/batcher/side_lane.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <array>
#include <future>
#include <latch>
#include <list>
#include <numeric>

#include "gateway/batcher/batcher.h"
#include "gateway/batcher/scheduling.h"
#include "tests/support/eventually.h"

namespace smgate::gateway {
namespace {

class BesideTheWorkers : public testing::Test {
 protected:
  static constexpr size_t kMessage = engine_cost(1024);

  ~BesideTheWorkers() override {
    lane.stop();
    workers.stop();
  }

  void flood(size_t messages) { EXPECT_FALSE(busy.spend(messages * kMessage)); }

  static std::string thread_name() {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return name.data();
  }

  static std::string thread_for(SideLane::Pass& pass) {
    const auto name = std::make_shared<std::promise<std::string>>();
    pass.post([name] { name->set_value(thread_name()); });
    return name->get_future().get();
  }

  /// How many messages in a row it may send as a quiet tenant.
  static size_t burst_of(SideLane::Pass& pass) {
    size_t messages = 0;
    while (messages < 1000 && pass.spend(kMessage)) ++messages;
    return messages;
  }

  WorkerPool workers{"worker", 2};
  SideLane lane{workers};
  SideLane::Pass busy{lane};
  SideLane::Pass quiet{lane};
};

TEST_F(BesideTheWorkers, ATenantIsQuietOnlyBesideOthersWork) {
  EXPECT_EQ(thread_for(quiet), "worker");
  EXPECT_EQ(burst_of(quiet), 0U);
  flood(1000);
  EXPECT_EQ(thread_for(quiet), "side-lane");
  EXPECT_EQ(thread_for(busy), "worker");
}

TEST_F(BesideTheWorkers, ATenantStaysQuietWithUnderAThirtySecondOfTheWork) {
  const auto quiet_rounds = [&](size_t beside) {
    size_t rounds = 0;
    for (int i = 0; i < 2000; ++i) {
      flood(beside);
      rounds += quiet.spend(kMessage) ? 1 : 0;
    }
    return rounds;
  };
  EXPECT_EQ(quiet_rounds(32), 2000U);
  EXPECT_LT(quiet_rounds(28), 400U);
}

TEST_F(BesideTheWorkers, OnlyAShortBurstCanBeSavedUp) {
  flood(1'000'000);
  EXPECT_EQ(burst_of(quiet), 32U);
  EXPECT_EQ(thread_for(quiet), "worker");
  flood(1'000'000);
  EXPECT_FALSE(quiet.spend(33 * kMessage));
}

TEST_F(BesideTheWorkers, ATenantThatHasFloodedIsSoonQuietAgain) {
  for (int i = 0; i < 10'000; ++i) quiet.spend(100 * kMessage);
  flood(4000);
  EXPECT_EQ(thread_for(quiet), "worker");
  flood(200);
  EXPECT_EQ(thread_for(quiet), "side-lane");
}

TEST_F(BesideTheWorkers, TenantsThatTakeTurnsToFloodAreNeverQuiet) {
  SideLane::Pass other(lane);
  other.spend(5000 * kMessage);
  for (int round = 0; round < 10; ++round) {
    flood(5000);
    other.spend(100);  // Such as a response.
    EXPECT_EQ(thread_for(other), "worker");
    other.spend(5000 * kMessage);
    EXPECT_EQ(thread_for(busy), "worker");
  }
}

TEST_F(BesideTheWorkers, ATenantWhoseTasksTakeLongLosesTheLaneForAWhile) {
  SideLane::Pass slow(lane);
  flood(1000);
  std::latch began(1);
  slow.post([&] {
    began.count_down();
    const auto until = thread_cpu_time() + std::chrono::milliseconds(500);
    while (thread_cpu_time() < until) std::this_thread::yield();
  });
  began.wait();
  std::this_thread::sleep_for(SideLane::kLongTask);
  EXPECT_EQ(thread_for(quiet), "worker");
  ASSERT_TRUE(test::eventually([&] { return thread_for(quiet) == "side-lane"; }));
  EXPECT_EQ(thread_for(slow), "worker");
  EXPECT_TRUE(test::eventually([&] { return thread_for(slow) == "side-lane"; }));
}

TEST_F(BesideTheWorkers, ManySmallTenantsGetAnEighthOfTheWorkDoneThere) {
  std::list<SideLane::Pass> tenants;
  while (tenants.size() < 100) tenants.emplace_back(lane);
  size_t alone = 0;
  for (int round = 0; round < 800; ++round) {
    for (SideLane::Pass& tenant : tenants) alone += tenant.spend(kMessage) ? 1 : 0;
  }
  EXPECT_NEAR(static_cast<double>(alone), 10'000, 200);
}

TEST_F(BesideTheWorkers, WhatAStuckOrStoppedLaneCannotTakeGoesToTheWorkers) {
  flood(1000);
  std::latch released(1);
  quiet.post([&] { released.wait(); });
  std::atomic<size_t> on_the_lane = 0;
  std::atomic<size_t> elsewhere = 0;
  for (int i = 0; i < 100; ++i) {
    quiet.post([&] { ++(thread_name() == "side-lane" ? on_the_lane : elsewhere); });
  }
  released.count_down();
  lane.stop();
  EXPECT_EQ(thread_for(quiet), "worker");
  workers.stop();
  EXPECT_LE(on_the_lane, SideLane::kMostWaiting);
  EXPECT_EQ(on_the_lane + elsewhere, 100U);
}

TEST_F(BesideTheWorkers, AStrandKeepsItsOrderAsItChangesThreads) {
  Strand strand([&](Task task) { quiet.post(std::move(task)); });
  std::vector<int> order;
  std::set<std::string> threads;
  for (int i = 0; i < 2000; ++i) {
    if (i % 200 == 0) flood(10'000);
    if (i % 200 == 100) burst_of(quiet);
    strand.post([&, i] {
      order.push_back(i);
      threads.insert(thread_name());
    });
    while (i % 100 == 50 && !strand.is_idle()) std::this_thread::yield();
  }
  lane.stop();
  workers.stop();
  std::vector<int> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
  EXPECT_EQ(threads, (std::set<std::string>{"side-lane", "worker"}));
}

TEST_F(BesideTheWorkers, AQuietTenantsItemsRunAtOnceAndABusyOnesAreQueued) {
  const LiveBatchLimits limits({64, SIZE_MAX});
  std::vector<std::pair<std::string, size_t>> batches;
  Batcher<int> batcher(workers, limits, [&](std::span<int> batch) {
    batches.emplace_back(thread_name(), batch.size());
  });
  flood(1000);
  batcher.add({TenantId{1}}, quiet, {{1}, {2}});
  batcher.add({TenantId{2}}, busy, {{3}});
  workers.stop();
  EXPECT_EQ(batches, (decltype(batches){{thread_name(), 2}, {"worker", 1}}));
}

TEST_F(BesideTheWorkers, EveryBatchersWorkCountsOnce) {
  const LiveBatchLimits limits({64, SIZE_MAX});
  Batcher<int> batcher(workers, limits, [](std::span<int> /*batch*/) {});
  batcher.add({TenantId{1}}, {{1, 1'000'000}, {2, 200'000}});
  batcher.add({TenantId{2}}, quiet, {{3, 4}});
  batcher.add({TenantId{3}}, busy, {{4, 70'000}});
  workers.stop();
  EXPECT_EQ(workers.work_counted(), 1'270'004U);
}

}  // namespace
}  // namespace smgate::gateway
