// A disk that fills up or fails under a running gateway, and then comes back.

#include <numeric>

#include "tests/faults/machine.h"
#include "tests/faults/wire.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

class Disk : public testing::Test {
 protected:
  /// More than a reader's window, so that reading them all takes acknowledgements.
  static constexpr uint64_t kBacklog = 20;

  /// Submits until the disk's fault shows. A real disk has room left in the log.
  void meet_the_fault(const std::string& refusal) {
    std::string outcome;
    for (const uint64_t limit = next + 1000; next < limit; ++next) {
      outcome = bots.submit(next, 1, 200'000);
      if (outcome != "accepted") break;
    }
    // It is only refused if one of the gateway's own writes met the fault first.
    ASSERT_TRUE(outcome == "OUTCOME_UNKNOWN" || outcome == refusal) << outcome;
    ASSERT_TRUE(eventually([&] { return !is_serving(bots.gateway); }));
  }

  std::vector<uint64_t> all_accepted() const {
    std::vector<uint64_t> numbers(next - unread);
    std::iota(numbers.begin(), numbers.end(), unread);
    return numbers;
  }

  /// The acknowledgements cannot be stored, and must not be reported as if they were.
  void expect_reading_goes_on(sdk::Feed& feed) const {
    std::vector<uint64_t> numbers;
    for (v1::SubscribeResponse response; !response.caught_up();) {
      response = must(feed.next());
      EXPECT_EQ(response.acks_settled(), 0U);
      for (const v1::Delivery& delivery : response.deliveries()) {
        numbers.push_back(Bots::number_in(delivery));
        v1::Ack ack;
        *ack.mutable_position() = delivery.position();
        feed.acknowledge(ack);
      }
    }
    EXPECT_EQ(numbers, all_accepted());
  }

  void survive(const std::function<void()>& fail, const std::string& refusal,
               const std::function<void()>& mend) {
    ASSERT_EQ(bots.submit(next, kBacklog), "accepted");
    next += kBacklog;
    fail();
    meet_the_fault(refusal);
    EXPECT_EQ(bots.submit(next, 1, 200'000), refusal);
    const sdk::Connection impatient(bots.credential, {.patience = {}});
    const auto added = sdk::Directory(impatient).add_held_device({"cy", "bot"});
    EXPECT_EQ(added ? "added" : added.error().reason, refusal);
    sdk::Feed feed(sdk::Connection(bots.credential), {}, {}, {.window = 4});
    expect_reading_goes_on(feed);

    mend();
    ASSERT_TRUE(eventually([&] { return is_serving(bots.gateway); }));
    EXPECT_EQ(bots.waiting_numbers(), all_accepted());
    must(feed.settle());
    unread = next;
    EXPECT_EQ(bots.submit(next++, 1, 200'000), "accepted") << "the failed write was taken back";
    EXPECT_EQ(bots.waiting_numbers(), all_accepted());
  }

  void expect_a_restart_finds_the_same() {
    EXPECT_TRUE(eventually([&] { return count_of(bots.gateway, "store_failed") > 0; }));
    const std::vector<v1::Delivery> before = bots.waiting();
    bots.gateway.kill();
    bots.gateway.restart();
    const std::vector<v1::Delivery> after = bots.waiting();
    ASSERT_EQ(after.size(), before.size());
    for (size_t i = 0; i < after.size(); ++i) {
      EXPECT_EQ(after[i].position().sequence(), before[i].position().sequence());
    }
    EXPECT_EQ(bots.waiting_numbers(), all_accepted());
  }

  Machine machine;
  Bots bots{"[store]\nreserve_bytes = 0\n"};
  uint64_t next = 1;
  uint64_t unread = 1;
};

TEST_F(Disk, WhenFullRefusesMailGoesOnDeliveringAndRecoversOnceThereIsSpace) {
  for (size_t round = 0; round < 2 * soak_factor() && !HasFailure(); ++round) {
    survive([&] { machine.fill_disk(); }, "DISK_FULL", [&] { machine.free_disk(); });
  }
  expect_a_restart_finds_the_same();
}

TEST_F(Disk, AfterAFailedSyncRefusesMailGoesOnDeliveringAndRecoversWithTheDisk) {
  for (size_t round = 0; round < 2 * soak_factor() && !HasFailure(); ++round) {
    survive([&] { machine->syncs = Switches::kFail; }, "STORE_FAILED",
            [&] { machine->syncs = Switches::kWork; });
  }
  expect_a_restart_finds_the_same();
}

TEST_F(Disk, AWriteThatFailedIsNotFoundByARestartAfterTheRecovery) {
  machine->syncs = Switches::kFail;
  meet_the_fault("STORE_FAILED");
  machine->syncs = Switches::kWork;
  ASSERT_TRUE(eventually([&] { return is_serving(bots.gateway); }));
  expect_a_restart_finds_the_same();
}

TEST_F(Disk, SpaceThatRunsOutAgainAtAnyPointOfARecoveryLosesNothing) {
  // A recovery writes a table, a manifest and RocksDB's options: some 35 KB here.
  const auto steps = static_cast<int64_t>(3 * soak_factor());
  for (int64_t step = 0; step < steps && !HasFailure(); ++step) {
    ASSERT_TRUE(eventually([&] { return bots.submit(next) == "accepted"; }));
    ++next;
    machine->room = 100;
    ASSERT_NE(bots.submit(next), "accepted");
    machine->room = 4097 + 40'000 * step * step * step / (steps * steps * steps);
    ASSERT_TRUE(eventually([&] { return machine->room == 0 || is_serving(bots.gateway); }));
    EXPECT_EQ(bots.waiting_numbers(), all_accepted());
    machine->room = -1;
  }
  ASSERT_TRUE(eventually([&] { return bots.submit(next) == "accepted"; }));
  ++next;
  expect_a_restart_finds_the_same();
}

TEST_F(Disk, ReadingOutlastsARecoveryThatFails) {
  const auto mend_in_two_steps = [&] {
    machine->syncs = Switches::kFailInTables;
    EXPECT_TRUE(eventually([&] { return count_of(bots.gateway, "store_failed") >= 3; }));
    EXPECT_FALSE(is_serving(bots.gateway));
    EXPECT_EQ(bots.waiting_numbers(), all_accepted());
    machine->syncs = Switches::kWork;
  };
  survive([&] { machine->syncs = Switches::kFail; }, "STORE_FAILED", mend_in_two_steps);
  expect_a_restart_finds_the_same();
}

}  // namespace
}  // namespace smgate::test
