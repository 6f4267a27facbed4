#include "tests/cluster/traffic.h"

#include <condition_variable>

namespace smgate::test {
namespace {

using namespace std::literals;

constexpr uint64_t kLaneMailboxes = 4;
constexpr uint64_t kFlowMessages = 300;
/// A thousand messages a second in each lane, at most.
constexpr uint64_t kBurstMessages = 10;
constexpr auto kBurstInterval = 10ms;
constexpr size_t kTrafficBodyBytes = 1024;
constexpr auto kTrafficPatience = 2min;

/// The longest time between events.
struct Gaps {
  Traffic::Clock::time_point last = Traffic::Clock::now();
  Traffic::Clock::duration longest{};

  void note() {
    const auto now = Traffic::Clock::now();
    longest = std::max(longest, now - std::exchange(last, now));
  }
};

}  // namespace

/// Message number n is for mailbox n % kLaneMailboxes.
struct Traffic::Lane {
  sdk::Address from;
  std::vector<sdk::Address> to;
  v1::Credential sending;
  v1::Credential reading;

  std::atomic<uint64_t> sent = 0;
  std::mutex mutex;  ///< Guards all down to `delivering`.
  std::condition_variable changed;
  uint64_t accepted = 0;
  std::array<uint64_t, kLaneMailboxes> delivered{};
  std::string first_failure;
  std::vector<Clock::duration> latencies;
  Gaps accepting;
  Gaps delivering;

  std::jthread reader;
  std::jthread sender;

  void send(const std::stop_token& stop) {
    sdk::Outbox outbox(sdk::Connection(sending, {.patience = kTrafficPatience}));
    while (!stop.stop_requested()) {
      const auto next = Clock::now() + kBurstInterval;
      for (uint64_t i = 0; i < kBurstMessages; ++i) {
        outbox.add(draft(sent++), std::bind_front(&Lane::note_answer, this));
      }
      outbox.run_until(next);
      std::this_thread::sleep_until(next);
    }
  }

  v1::Submission draft(uint64_t number) const {
    v1::Submission submission;
    v1::Draft& draft = *submission.mutable_draft();
    draft.mutable_sender()->set_user(from.user);
    draft.mutable_sender()->set_device(from.device);
    draft.set_user(to[number % kLaneMailboxes].user);
    draft.set_message_id(must(sdk::make_message_id(number)).copy());
    draft.set_plaintext(std::to_string(number) + ' ' +
                        std::to_string(Clock::now().time_since_epoch().count()));
    draft.mutable_plaintext()->resize(kTrafficBodyBytes, ' ');
    return submission;
  }

  void note_answer(const Result<v1::Acceptance>& answer) {
    const std::scoped_lock lock(mutex);
    if (!answer) return fail("A message was refused: " + answer.error().message);
    ++accepted;
    accepting.note();
  }

  void read(const std::vector<sdk::Address>& mailboxes, const sdk::Until& until) {
    const sdk::Backend backend(reading, {.patience = kTrafficPatience});
    const Status status = backend.receive(
        mailboxes, {.on_message = std::bind_front(&Lane::note_delivery, this)}, until);
    const std::scoped_lock lock(mutex);
    if (!status) fail("Receiving ended: " + status.error().message);
  }

  Status note_delivery(const sdk::Message& message) {
    size_t digits = 0;
    const uint64_t number = std::stoull(message.body, &digits);
    const Clock::time_point sent_at{Clock::duration(std::stoll(message.body.substr(digits)))};
    const std::scoped_lock lock(mutex);
    uint64_t& count = delivered[number % kLaneMailboxes];
    // An earlier one is a repeat, which at-least-once delivery allows.
    if (number / kLaneMailboxes > count) {
      fail("Message " + std::to_string(number) + " came to " + message.mailbox.user +
           ", which has had only " + std::to_string(count));
    } else if (number / kLaneMailboxes == count) {
      ++count;
      latencies.push_back(Clock::now() - sent_at);
      delivering.note();
      changed.notify_all();
    }
    return {};
  }

  void fail(const std::string& what) {
    if (first_failure.empty()) first_failure = what;
    changed.notify_all();
  }
};

Traffic::Traffic(const Deployment& deployment) {
  const GatewayProcess& a = deployment.a;
  const GatewayProcess& b = deployment.b;
  a.add_tenant("acme");
  const v1::Credential credential = a.add_backend("acme");
  for (const std::string name : {"east", "west"}) {
    Lane& lane = *lanes_.emplace_back(std::make_unique<Lane>());
    lane.sending = deployment.starting_at(name == "east" ? a : b, credential);
    lane.reading = deployment.starting_at(name == "east" ? b : a, credential);
    a.add_held_device("acme", lane.from = {name, "main"});
    for (uint64_t i = 0; i < kLaneMailboxes; ++i) {
      b.add_held_device("acme",
                        lane.to.emplace_back(sdk::Address{name + std::to_string(i), "main"}));
    }
    lane.reader = std::jthread([&lane](const std::stop_token& stop) {
      lane.read({lane.to.begin() + 1, lane.to.end()}, {.stop = stop});
    });
    lane.sender = std::jthread([&lane](const std::stop_token& stop) { lane.send(stop); });
  }
}

Traffic::~Traffic() = default;

void Traffic::await_flow() {
  std::vector<uint64_t> goals;
  goals.reserve(lanes_.size());
  for (const auto& lane : lanes_) goals.push_back((lane->sent + kFlowMessages) / kLaneMailboxes);
  for (size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = *lanes_[i];
    std::unique_lock lock(lane.mutex);
    const bool flows = lane.changed.wait_for(lock, kTrafficPatience, [&] {
      return lane.delivered.back() >= goals[i] || !lane.first_failure.empty();
    });
    if (!flows) throw std::runtime_error("Mail from " + lane.from.user + " does not flow");
    if (!lane.first_failure.empty()) throw std::runtime_error(lane.first_failure);
  }
}

Traffic::Pauses Traffic::take_pauses() {
  Pauses pauses;
  for (const auto& lane : lanes_) {
    const std::scoped_lock lock(lane->mutex);
    pauses.accepting = std::max(pauses.accepting, std::exchange(lane->accepting.longest, {}));
    pauses.delivering = std::max(pauses.delivering, std::exchange(lane->delivering.longest, {}));
  }
  return pauses;
}

Traffic::Clock::duration Traffic::median_latency() {
  std::vector<Clock::duration> all;
  for (const auto& lane : lanes_) {
    const std::scoped_lock lock(lane->mutex);
    all.insert(all.end(), lane->latencies.begin(), lane->latencies.end());
  }
  std::ranges::sort(all);
  return all.at(all.size() / 2);
}

uint64_t Traffic::finish() {
  uint64_t total = 0;
  for (const auto& lane : lanes_) lane->sender = {};
  for (const auto& lane : lanes_) {
    lane->reader = {};
    lane->read(lane->to, {.caught_up = true});
    EXPECT_EQ(lane->first_failure, "");
    EXPECT_EQ(lane->accepted, lane->sent);
    for (uint64_t i = 0; i < kLaneMailboxes; ++i) {
      EXPECT_EQ(lane->delivered[i], (lane->sent + kLaneMailboxes - 1 - i) / kLaneMailboxes)
          << "messages for " << lane->to[i].user;
    }
    total += lane->accepted;
  }
  return total;
}

}  // namespace smgate::test
