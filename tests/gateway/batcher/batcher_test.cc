#include "gateway/batcher/batcher.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <numeric>

#include "gateway/batcher/blocking_pool.h"
#include "gateway/batcher/turns.h"

namespace smgate::gateway {
namespace {

constexpr size_t kSmall = engine_cost(1024);

TEST(FairQueue, SharesByWeightAndKeepsEachTenantsOrder) {
  FairQueue<int> queue;
  for (int i = 0; i < 4000; ++i) queue.push({TenantId{1}, 1}, i, kSmall);
  for (int i = 0; i < 4000; ++i) queue.push({TenantId{2}, 3}, 10'000 + i, kSmall);
  std::vector<int> light;
  for (int batch = 0; batch < 100; ++batch) {
    for (const int item : queue.take({20, SIZE_MAX})) {
      if (item < 10'000) light.push_back(item);
    }
  }
  EXPECT_NEAR(static_cast<double>(light.size()), 500, 16);
  EXPECT_TRUE(std::ranges::is_sorted(light));
}

TEST(FairQueue, AQuietTenantIsInTheNextBatchWhateverAFloodHasQueued) {
  for (const size_t flood_cost : {kSmall, engine_cost(3 << 20)}) {
    FairQueue<int> queue;
    for (int i = 0; i < 10'000; ++i) queue.push({TenantId{1}}, 0, flood_cost);
    queue.take({100, 8 << 20});
    queue.push({TenantId{2}}, 1, kSmall);
    EXPECT_EQ(std::ranges::count(queue.take({16, 8 << 20}), 1), 1);
  }
}

TEST(FairQueue, AQuietTenantGoesAheadOfManyFloods) {
  FairQueue<int> queue;
  for (uint64_t i = 0; i < 16'000; ++i) queue.push({TenantId{1 + i % 16}, 1000}, 0, kSmall);
  queue.take({500, SIZE_MAX});
  queue.push({TenantId{98}}, 1, kSmall);
  queue.push({TenantId{99}}, 2, engine_cost(512 << 10));
  EXPECT_EQ(queue.take({2, SIZE_MAX}), (std::vector{1, 2}));
}

TEST(FairQueue, FloodsTakeLongTurnsOnceAHeavierTenantHasGone) {
  FairQueue<uint64_t> queue;
  queue.push({TenantId{99}, 1000}, 99, kSmall);
  for (uint64_t i = 0; i < 16'000; ++i) queue.push({TenantId{1 + i % 16}}, i % 16, kSmall);
  queue.take({500, SIZE_MAX});
  std::vector<uint64_t> runs = queue.take({640, SIZE_MAX});
  runs.erase(std::ranges::unique(runs).begin(), runs.end());
  EXPECT_NEAR(static_cast<double>(runs.size()), 10, 1);
}

TEST(FairQueue, NewcomersCannotStarveATenantThatIsWaiting) {
  FairQueue<int> queue;
  for (int i = 0; i < 10'000; ++i) queue.push({TenantId{1}}, 1, kSmall);
  ptrdiff_t served = 0;
  uint64_t newcomer = 1;
  for (int batch = 0; batch < 200; ++batch) {
    for (int i = 0; i < 20; ++i) queue.push({TenantId{++newcomer}}, 0, kSmall);
    served += std::ranges::count(queue.take({20, SIZE_MAX}), 1);
  }
  EXPECT_NEAR(static_cast<double>(served), 2000, 64);
}

TEST(FairQueue, EndsABatchAtItsCostButAlwaysTakesOne) {
  FairQueue<int> queue;
  for (int i = 0; i < 5; ++i) queue.push({TenantId{1}}, i, 1'000'000);
  EXPECT_EQ(queue.take({100, 1}).size(), 1U);
  EXPECT_EQ(queue.take({100, 2'000'000}).size(), 2U);
  EXPECT_EQ(queue.size(), 2U);
}

TEST(Batcher, SendsALoneItemAtOnceAndGathersWhatArrivesMeanwhile) {
  WorkerPool pool("test", 1);
  std::promise<void> started;
  std::promise<void> go_on;
  std::vector<size_t> sizes;
  const LiveBatchLimits limits({64, SIZE_MAX});
  Batcher<int> batcher(pool, limits, [&](std::span<int> batch) {
    sizes.push_back(batch.size());
    if (sizes.size() > 1) return;
    started.set_value();
    go_on.get_future().wait();
  });
  batcher.add({TenantId{1}}, {{0}});
  started.get_future().wait();
  for (uint64_t i = 0; i < 100; ++i) batcher.add({TenantId{1 + i % 7}}, {{0}});
  go_on.set_value();
  pool.stop();
  EXPECT_EQ(sizes, (std::vector<size_t>{1, 64, 36}));
}

TEST(Batcher, RunsEveryItemOnceAcrossThreads) {
  WorkerPool pool("test", 4);
  std::vector<int> runs(4000);
  const LiveBatchLimits limits({7, SIZE_MAX});
  Batcher<size_t> batcher(pool, limits, [&](std::span<size_t> batch) {
    for (const size_t item : batch) ++runs[item];
  });
  {
    std::vector<std::jthread> producers(4);
    for (size_t producer = 0; producer < 4; ++producer) {
      producers[producer] = std::jthread([&, producer] {
        for (size_t i = producer; i < runs.size(); i += 4) batcher.add({TenantId{producer}}, {{i}});
      });
    }
  }
  pool.stop();
  EXPECT_EQ(runs, std::vector<int>(4000, 1));
}

TEST(Strand, RunsTasksOneAtATimeInOrder) {
  WorkerPool pool("test", 4);
  Strand strand([&](Task task) { pool.post(std::move(task)); });
  std::vector<int> order;
  for (int i = 0; i < 5000; ++i) strand.post([&order, i] { order.push_back(i); });
  pool.stop();
  std::vector<int> expected(5000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
}

TEST(BlockingPool, ATenantThatFillsItsQueueIsRefusedAndOthersAreServed) {
  BlockingPool pool("test", 2, 1);
  std::promise<void> go_on;
  const std::shared_future<void> blocked = go_on.get_future();
  size_t ran = 0;
  const auto slow = [&] {
    blocked.wait();
    ++ran;
  };
  size_t taken = 0;
  while (taken < 5000 && pool.try_post(TenantId{1}, slow)) ++taken;
  EXPECT_EQ(taken, 1 + BlockingPool::kMaxWaiting);
  EXPECT_TRUE(pool.try_post(TenantId{2}, [&] { go_on.set_value(); }));
  pool.stop();
  EXPECT_EQ(ran, taken);
}

TEST(Turns, AreGivenInTheOrderOfAsking) {
  Turns turns;
  Turns::Turn first = turns.wait();
  std::vector<int> order;
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(turns.take_or_queue([&order, i](const Turns::Turn&) { order.push_back(i); }));
  }
  EXPECT_TRUE(order.empty());
  first.reset();
  EXPECT_EQ(order, (std::vector{0, 1, 2}));
  EXPECT_TRUE(turns.take_or_queue({}));
}

}  // namespace
}  // namespace smgate::gateway
