// A gateway that dies, or is told to stop, while mail is flowing.

#include <atomic>
#include <thread>

#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

using namespace std::literals;

constexpr size_t kLot = 256;
constexpr size_t kMostLots = 400;

/// Sends numbered messages on a thread of its own until one fails, and never retries for long.
class Flood {
 public:
  Flood(sdk::Device device, std::string to) : device_(std::move(device)), to_(std::move(to)) {}

  void await_first_acceptance() const {
    for (const auto deadline = in_a_minute();
         lots_ == 0 && sdk::Deadline::clock::now() < deadline;) {
      std::this_thread::sleep_for(1ms);
    }
  }

  /// Once the gateway has gone: the numbers that it accepted.
  const std::vector<size_t>& accepted() {
    thread_.join();
    EXPECT_LT(lots_, kMostLots) << "the flood ended before the gateway did";
    return accepted_;
  }

 private:
  void run() {
    for (; accepted_.size() == lots_ * kLot && lots_ < kMostLots; ++lots_) {
      const auto results = device_.send(numbered(to_, kLot, lots_ * kLot));
      for (size_t i = 0; i < kLot; ++i) {
        if (results[i]) accepted_.push_back(lots_ * kLot + i);
      }
    }
  }

  sdk::Device device_;
  std::string to_;
  std::atomic<size_t> lots_ = 0;
  std::vector<size_t> accepted_;
  std::jthread thread_{[this] { run(); }};
};

/// Two users flood each other, `interrupt` ends the gateway, and each then reads its mailbox.
void expect_accepted_mail_survives(Acme& acme, const std::function<void()>& interrupt) {
  const sdk::DeviceOptions impatient{{.patience = 0s}};
  Flood to_bob(acme.reload(acme.alice, impatient), "bob");
  Flood to_alice(acme.reload(acme.bob, impatient), "alice");
  to_bob.await_first_acceptance();
  to_alice.await_first_acceptance();
  std::this_thread::sleep_for(std::chrono::milliseconds(random_u64() % 40));
  interrupt();
  const std::array runs{std::pair(to_bob.accepted(), &acme.bob),
                        std::pair(to_alice.accepted(), &acme.alice)};
  acme.gateway.restart();

  for (const auto& [accepted, reader] : runs) {
    const Collected got = collect(*reader);
    std::vector<size_t> delivered;
    for (const Bytes& body : got.bodies()) delivered.push_back(std::stoul(body));
    EXPECT_GE(accepted.size(), kLot);
    EXPECT_TRUE(got.unreadable.empty());
    ASSERT_TRUE(std::ranges::is_sorted(delivered));
    EXPECT_TRUE(std::ranges::includes(delivered, accepted));
  }
}

TEST(Faults, AfterKill9UnderLoadEveryAcceptedEnvelopeIsDeliveredInOrder) {
  Acme acme;
  for (int round = 0; round < 2; ++round) {
    expect_accepted_mail_survives(acme, [&] { acme.gateway.kill(); });
  }
}

TEST(Faults, SigtermUnderLoadDrainsAndExitsWithZero) {
  Acme acme;
  expect_accepted_mail_survives(acme, [&] { EXPECT_EQ(acme.gateway.terminate(), 0); });
}

TEST(Faults, APatientSenderAndReaderSeeEachMessageOnceAndInOrderAcrossCrashes) {
  Acme acme;
  auto messages = numbered("bob", 1200);
  for (sdk::Outgoing& message : messages) message.want_receipt = true;
  std::jthread sender([&] {
    for (const auto& result : acme.alice.send(messages)) ASSERT_TRUE(succeeded(result));
  });

  Bodies bodies;
  std::stop_source stop;
  const auto on_message = [&](const sdk::Message& message) {
    bodies.push_back(message.body);
    if (bodies.size() % 500 == 1) {
      acme.gateway.kill();
      acme.gateway.restart();
    }
    if (bodies.size() == messages.size()) stop.request_stop();
    return Status();
  };
  must(acme.bob.receive({on_message}, {.deadline = in_a_minute(), .stop = stop.get_token()}));
  sender.join();
  EXPECT_EQ(bodies, bodies_of(messages));
  EXPECT_TRUE(peek(acme.bob).empty());
  EXPECT_EQ(collect(acme.alice).receipts.size(), messages.size());
}

TEST(Faults, AnOutboxGathersWhatComesWhileTheGatewayKeepsItWaiting) {
  Acme acme;
  std::vector<v1::Submission> submissions;
  for (Result<v1::Envelope>& sealed : acme.alice.seal(numbered("bob", 100))) {
    *submissions.emplace_back().mutable_envelope() = must(std::move(sealed));
  }
  sdk::Outbox outbox(acme.alice.connection());
  size_t accepted = 0;
  must(acme.alice.connection().limits());
  acme.gateway.pause();
  for (const v1::Submission& submission : submissions) {
    outbox.add(submission, [&](const Result<v1::Acceptance>& answer) { accepted += answer.ok(); });
    outbox.run_until(sdk::Deadline::clock::now());
  }
  acme.gateway.resume();
  outbox.run_until(in_a_minute());
  EXPECT_EQ(accepted, 100);
  EXPECT_EQ(must(acme.gateway.admin().stats()).commits().batches(), 2) << "the first, and the rest";
}

TEST(Faults, AFeedSendsWhatItHasGatheredThoughNoMoreMailComes) {
  Acme acme;
  for (auto& sent : acme.alice.send(numbered("bob", 3))) must(std::move(sent));
  sdk::Feed feed(acme.bob.connection());
  const v1::SubscribeResponse mail = must(feed.next(in_a_minute()));
  ASSERT_EQ(mail.deliveries_size(), 3);
  uint64_t acknowledged = 0;
  for (const v1::Delivery& delivery : mail.deliveries()) {
    v1::Ack ack;
    *ack.mutable_position() = delivery.position();
    feed.acknowledge(ack);
    ASSERT_EQ(must(feed.next(in_a_minute())).acks_settled(), ++acknowledged);
  }
  EXPECT_TRUE(peek(acme.bob).empty());
}

TEST(Faults, AReaderOutlastsAnOutageLongerThanItsPatience) {
  Acme acme;
  std::atomic<int> retries = 0;
  sdk::Device bob =
      acme.reload(acme.bob, {{.patience = 0s, .on_retry = [&](const Error&) { ++retries; }}});
  must(acme.alice.send({"bob", "before"}));
  Bodies bodies;
  std::jthread reader([&] { EXPECT_NO_THROW(bodies = await_messages(bob, 2)); });
  while (!peek(acme.bob).empty()) std::this_thread::sleep_for(1ms);

  acme.gateway.kill();
  std::this_thread::sleep_for(300ms);
  acme.gateway.restart();
  must(acme.alice.send({"bob", "after"}));
  reader.join();
  EXPECT_EQ(bodies, (Bodies{"before", "after"}));
  EXPECT_GE(retries, 1);
  EXPECT_LE(retries, 20) << "it has to back off";
}

}  // namespace
}  // namespace smgate::test
