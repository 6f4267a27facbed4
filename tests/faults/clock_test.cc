// A wall clock that steps, under a running gateway and between two of its lives.

#include "tests/faults/machine.h"
#include "tests/faults/wire.h"
#include "tests/sdk/fixture.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

using namespace std::literals;

class ClockSteps : public testing::Test {
 protected:
  /// Restarts at that time, and waits until the sweep has been through the tenant. It shows by the
  /// removal of a deleted user's message, which comes after that of any expired mail.
  void restart_and_sweep_at(Time time) {
    const std::vector<std::string> marker{"marker" + std::to_string(++markers)};
    const sdk::Backend backend(bots.credential);
    must(backend.directory().add_held_device({marker[0], "bot"}));
    must(backend.send({"ann", "bot"}, sdk::Outgoing{marker[0], "marker"}));
    must(backend.directory().delete_users(marker).at(0));
    bots.gateway.kill();
    machine.set_clock(time);
    bots.gateway.restart();
    ASSERT_TRUE(eventually([&] { return must(bots.gateway.admin().stats()).acknowledged() > 0; }));
  }

  Machine machine;
  Bots bots;
  int markers = 0;
};

TEST_F(ClockSteps, InEitherDirectionDeleteNoMailAndForgetNoId) {
  constexpr size_t kMessages = 50;
  const Time start = system_time();
  machine.set_clock(start);
  ASSERT_EQ(bots.submit(1, kMessages), "accepted");
  const auto expect_all_is_there = [&] {
    machine.set_clock(start);
    EXPECT_EQ(bots.waiting().size(), kMessages);
    EXPECT_EQ(bots.submit(1), "duplicate");
  };
  for (size_t round = 0; round < soak_factor(); ++round) {
    // The first leap comes before any sweep has stored a time.
    for (const auto step : {std::chrono::days(90), std::chrono::days(-90), std::chrono::days(90)}) {
      restart_and_sweep_at(start + step);
      expect_all_is_there();
      machine.set_clock(start + step);
      EXPECT_EQ(bots.submit(1), "duplicate");
      expect_all_is_there();
    }
  }
}

TEST_F(ClockSteps, BackwardsDoNotReopenTheReplayWindow) {
  sdk::Device device = bots.gateway.enrol("acme", {"cy", "phone"});
  const Time before = system_time();
  const v1::Envelope unseen =
      seal(device, {"bo", "could be a duplicate whose id has been dropped"});
  const v1::Envelope seen = seal(device, {"bo", "once"});
  const Time after = system_time();
  const auto outcome = [&](const v1::Envelope& envelope) -> std::string {
    const Result<v1::Acceptance> result = submit(sdk::Connection(bots.credential), envelope);
    if (!result) return result.error().reason;
    return result->duplicate() ? "duplicate" : "accepted";
  };

  machine.set_clock(before + 24h - 1s);
  ASSERT_EQ(outcome(seen), "accepted");
  restart_and_sweep_at(after + 24h + 1s);

  machine.set_clock(after);
  for (int life = 0; life < 2; ++life) {
    EXPECT_EQ(outcome(unseen), "BAD_SEND_TIME");
    EXPECT_NE(outcome(seen), "accepted");
    EXPECT_EQ(bots.waiting().size(), 1U);
    bots.gateway.kill();
    bots.gateway.restart();
  }
}

}  // namespace
}  // namespace smgate::test
