#include "gateway/store/rocks/express_lane.h"

#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "gateway/store/rocks/group_commit.h"
#include "tests/gateway/store/store_fixture.h"

namespace smgate::gateway::rocks {
namespace {

using namespace std::literals;

constexpr size_t kSmall = 1000;
constexpr size_t kLarge = 1'000'000;

ExpressLane lane_after(ExpressLane::Duration small_group, ExpressLane::Duration large_group) {
  ExpressLane lane;
  lane.learn(kSmall, small_group);
  lane.learn(kLarge, large_group);
  return lane;
}

TEST(ExpressLane, OpensOnlyWhereASyncIsASmallPartOfALargeGroup) {
  EXPECT_TRUE(lane_after(200us, 3ms).opens(true, kLarge));
  EXPECT_FALSE(lane_after(8ms, 11ms).opens(true, kLarge));
  EXPECT_FALSE(ExpressLane().opens(true, kLarge));
}

TEST(ExpressLane, OpensOnlyForASmallChangeBesideMuchElse) {
  EXPECT_FALSE(lane_after(200us, 3ms).opens(false, kLarge));
  EXPECT_FALSE(lane_after(200us, 3ms).opens(true, 50 * kSmall));
}

TEST(ExpressLane, ClosesWhenTheDiskSlowsDownButNotForOneSlowSync) {
  ExpressLane lane = lane_after(200us, 11ms);
  lane.learn(kSmall, 8ms);
  EXPECT_TRUE(ExpressLane(lane).opens(true, kLarge));
  for (int group = 0; group < 100; ++group) lane.learn(kSmall, 8ms);
  EXPECT_FALSE(lane.opens(true, kLarge));
}

TEST(ExpressLane, NeverOpensTwiceRunning) {
  ExpressLane lane = lane_after(200us, 3ms);
  for (int group = 0; group < 6; ++group) EXPECT_EQ(lane.opens(true, kLarge), group % 2 == 0);
}

TEST(GroupCommit, ASmallChangeOvertakesOtherTenantsLargeOnesButNotItsOwnTenants) {
  const test::ScratchDir scratch;
  const auto database = must(Database::open({scratch.path()}));
  std::string order;  // A capital as a change is staged, and a dot as it is finished.
  const auto change = [&](char name, uint64_t tenant, size_t bytes) {
    const auto stage = [&order, name](rocksdb::WriteBatch& batch) {
      order += name;
      batch.Put("key", "value");
      return Status();
    };
    return GroupCommit::Change{TenantId{tenant}, stage, [&](const Status&) { order += '.'; },
                               bytes};
  };
  std::latch appended(1);
  {
    GroupCommit commits(*database);
    const auto start = std::chrono::steady_clock::now();
    GroupCommit::Change quick = change('Q', 1, kSmall);
    must(await<Status>([&](const auto& done) {
      quick.finish = done;
      commits.append(quick);
    }));
    const auto a_sync_at_most = std::chrono::steady_clock::now() - start;

    GroupCommit::Change slow = change('S', 1, kLarge);
    slow.stage = [&, a_sync_at_most, stage = slow.stage](rocksdb::WriteBatch& batch) {
      std::this_thread::sleep_for(5 * a_sync_at_most);
      commits.append(change('A', 1, kLarge));
      commits.append(change('B', 1, kSmall));
      commits.append(change('C', 2, kSmall));
      appended.count_down();
      return stage(batch);
    };
    commits.append(slow);
    appended.wait();
  }
  EXPECT_EQ(order, "QS.C.A.B.");
}

}  // namespace
}  // namespace smgate::gateway::rocks
