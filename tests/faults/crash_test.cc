// A gateway that is killed, or loses power, again and again while mail flows.

#include <map>
#include <set>
#include <thread>

#include "tests/faults/machine.h"
#include "tests/faults/wire.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

using namespace std::literals;

/// Two senders and a reader, who remember all that the gateway has told them over all its lives.
class Crashes : public testing::Test {
 protected:
  Crashes() {
    std::cout << "Seed " << seed << '\n';
    machine.set_clock(epoch);
  }

  /// Kills the gateway at a random moment after mail has begun to flow.
  void kill_under_load() {
    const size_t enough = accepted + 1 + luck() % 64;
    const WireChannel channel = dial(bots.gateway);
    const std::jthread first([&] { send(channel, senders[0]); });
    const std::jthread second([&] { send(channel, senders[1]); });
    const std::jthread reader([&] { read(channel, false); });
    EXPECT_TRUE(eventually([&] { return accepted >= enough; }));
    std::this_thread::sleep_for(std::chrono::microseconds(luck() % 5000));
    bots.gateway.kill();
  }

  void kill_as_it_recovers() {
    machine->syncs_to_live = static_cast<int64_t>(1 + luck() % 8);
    try {
      bots.gateway.restart();
      bots.gateway.kill();
    } catch (const std::runtime_error& error) {
      EXPECT_NE(std::string(error.what()).find("status 137"), std::string::npos) << error.what();
    }
    machine->syncs_to_live = 0;
  }

  /// Sequences follow the clock, so it goes back at each start, and only the store can keep them
  /// from repeating.
  void restart() {
    machine.set_clock(epoch -= 1s);
    bots.gateway.restart();
  }

  void expect_nothing_lost() {
    read(dial(bots.gateway), true);
    for (const Sender& sender : senders) {
      uint64_t last_sequence = 0;
      for (uint64_t number = sender.first; number < sender.unanswered; ++number) {
        ASSERT_TRUE(sequence_of.contains(number)) << number << " was accepted, and is lost";
        ASSERT_GT(sequence_of[number], std::exchange(last_sequence, sequence_of[number]));
      }
    }
    std::cout << accepted << " accepted, " << sequence_of.size() << " delivered, " << settled.size()
              << " acknowledged\n";
  }

  Machine machine;
  Bots bots;
  const uint64_t seed = random_u64();
  std::mt19937_64 luck{seed};

 private:
  static constexpr uint64_t kRequestSize = 4;
  static constexpr uint64_t kRequestsInFlight = 4;

  struct Sender {
    uint64_t first = 0;
    uint64_t unanswered = first;  ///< All before this were accepted. The rest are sent again.
  };

  void send(const WireChannel& channel, Sender& sender) {
    WireCall call(channel, "RelayService/Submit", bots.credential.token());
    v1::SubmitResponse response;
    for (uint64_t next = sender.unanswered;;) {
      while (next < sender.unanswered + kRequestSize * kRequestsInFlight) {
        v1::SubmitRequest request;
        for (uint64_t i = 0; i < kRequestSize; ++i, ++next) {
          Bots::add_draft(request, next, next % 7 * 1000);
        }
        call.write(request);
      }
      if (!call.read(response)) break;
      for (const v1::SubmitResult& result : response.results()) {
        ASSERT_TRUE(result.has_accepted()) << result.error().message();
        ++sender.unanswered;
        ++accepted;
      }
    }
    call.outcome();
  }

  void read(const WireChannel& channel, bool until_caught_up) {
    WireCall call(channel, "RelayService/Subscribe", bots.credential.token());
    v1::SubscribeRequest request;
    request.mutable_start()->set_window(64);
    call.write(request);
    std::vector<uint64_t> acknowledged;
    size_t counted = 0;
    for (v1::SubscribeResponse response; call.read(response);) {
      request.Clear();
      for (const v1::Delivery& delivery : response.deliveries()) {
        note(delivery);
        acknowledged.push_back(delivery.position().sequence());
        *request.add_acks()->mutable_position() = delivery.position();
      }
      for (; counted < response.acks_settled(); ++counted) settled.insert(acknowledged.at(counted));
      if (!request.acks().empty()) call.write(request);
      if (until_caught_up && response.caught_up()) {
        call.close();
        EXPECT_EQ(call.outcome(), "OK");
        return;
      }
    }
    EXPECT_FALSE(until_caught_up) << "the last reading ended early";
    call.outcome();
  }

  void note(const v1::Delivery& delivery) {
    ASSERT_TRUE(delivery.has_opened()) << delivery.error().message();
    const uint64_t number = Bots::number_in(delivery);
    const uint64_t sequence = delivery.position().sequence();
    EXPECT_EQ(number_at.try_emplace(sequence, number).first->second, number)
        << "a sequence repeats";
    EXPECT_EQ(sequence_of.try_emplace(number, sequence).first->second, sequence) << "stored twice";
    EXPECT_FALSE(settled.contains(sequence)) << "an acknowledgement was lost";
  }

  Time epoch = system_time();
  std::array<Sender, 2> senders{Sender{1}, Sender{1'000'000'000}};
  std::atomic<size_t> accepted = 0;
  // The reader's.
  std::map<uint64_t, uint64_t> number_at;
  std::map<uint64_t, uint64_t> sequence_of;
  std::set<uint64_t> settled;
};

/// The release build's rounds try the timing. A sanitizer has seen all the code after a few.
size_t rounds(size_t usual) {
#ifdef __SANITIZE_ADDRESS__
  usual = 5;
#endif
  return usual * soak_factor();
}

TEST_F(Crashes, AHundredKillsUnderLoadLoseNoAcceptedEnvelopeAndRepeatNoSequence) {
  for (size_t round = 0; round < rounds(100) && !HasFailure(); ++round) {
    kill_under_load();
    if (round % 10 == 0) kill_as_it_recovers();
    restart();
  }
  expect_nothing_lost();
}

TEST_F(Crashes, PowerCutsUnderLoadLoseNoAcceptedEnvelopeAndRepeatNoSequence) {
  for (size_t round = 0; round < rounds(20) && !HasFailure(); ++round) {
    kill_under_load();
    machine.cut_power(bots.gateway, round % 2 == 0 ? &luck : nullptr);
    if (round % 4 == 0) {
      kill_as_it_recovers();
      machine.cut_power(bots.gateway, &luck);
    }
    restart();
  }
  expect_nothing_lost();
}

TEST_F(Crashes, TheSimulatedPowerCutDoesTakeWhatWasNotSynced) {
  ASSERT_EQ(bots.submit(1), "accepted");
  machine->syncs = Switches::kLie;
  ASSERT_EQ(bots.submit(2), "accepted");
  bots.gateway.kill();
  machine.cut_power(bots.gateway);
  machine->syncs = Switches::kWork;
  restart();
  EXPECT_EQ(bots.waiting_numbers(), std::vector<uint64_t>{1});
}

}  // namespace
}  // namespace smgate::test
