#include "sdk/cpp/feed.h"

#include <deque>

#include "base/random.h"
#include "envelope/errors.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/link.h"

namespace smgate::sdk {

using internal::Stream;

namespace {

// Each request costs the gateway a commit and a response, so a busy feed gathers its
// acknowledgements for a moment, or until a lull in the mail. An idle one sends them at once.
constexpr std::chrono::milliseconds kUsualGathering{100};
constexpr size_t kUsualAcksGathered = 256;
constexpr std::chrono::milliseconds kLull{20};

/// From half to one and a half times. Feeds that kept in step would all acknowledge at one moment,
/// and hold up the mail of that moment.
template <class T>
T vary(T usual, uint64_t chance) {
  return usual * static_cast<int>(50 + chance % 101) / 100;
}

}  // namespace

struct Feed::State {
  internal::Caller caller;
  std::stop_token stop;
  v1::SubscribeRequest start{};
  std::unique_ptr<Stream> stream{};

  std::deque<v1::Ack> acks{};  ///< Not yet known to be on disk.
  size_t sent = 0;             ///< How many of `acks` this stream has taken.
  uint64_t settled = 0;        ///< This stream's count, which those in `acks` come after.
  Deadline acks_due{};
  size_t most_gathered = 0;

  Status connect() {
    if (stream) return {};
    SMGATE_TRY(caller.learn_limits());
    stream = caller.open("RelayService/Subscribe");
    stream->write(start.SerializeAsString());
    sent = 0;
    settled = 0;
    acks_due = {};
    return {};
  }

  /// Never so many that the gateway would pause for want of them.
  bool may_gather_acks() const {
    const uint32_t most = caller.limits().max_window();
    const size_t window =
        start.start().window() == 0 ? most : std::min(most, start.start().window());
    return sent < acks.size() && acks.size() - sent < std::min(most_gathered, window / 4);
  }

  void send_acks() {
    if (sent < acks.size()) {
      const uint64_t chance = random_u64();
      acks_due = Deadline::clock::now() + vary(kUsualGathering, chance);
      most_gathered = vary(kUsualAcksGathered, chance);
    }
    while (sent < acks.size()) {
      const size_t end = std::min(acks.size(), sent + caller.limits().max_batch_items());
      v1::SubscribeRequest request;
      while (sent < end) *request.add_acks() = acks[sent++];
      stream->write(request.SerializeAsString());
    }
  }

  Status note_settled(v1::SubscribeResponse& response) {
    // After a restore that mail comes again, under a new position, so nothing is amiss.
    auto& failures = *response.mutable_ack_failures();
    const auto outdated = std::ranges::remove_if(failures, [](const v1::AckFailure& failure) {
      return failure.error().reason() == reason::kWrongEpoch.name;
    });
    failures.erase(outdated.begin(), failures.end());
    for (const v1::AckFailure& failure : response.ack_failures()) {
      const Error error = envelope::from_proto(failure.error());
      if (internal::is_transient(error)) return error;
    }
    for (; settled < response.acks_settled() && sent > 0; ++settled, --sent) acks.pop_front();
    return {};
  }

  Status read(v1::SubscribeResponse& response, Deadline deadline) {
    SMGATE_TRY(connect());
    auto event = Stream::Event::kNothingYet;
    const Deadline now = Deadline::clock::now();
    if (const Deadline due = std::min(acks_due, now + kLull);
        may_gather_acks() && now < due && due < deadline) {
      SMGATE_ASSIGN(event, stream->read(response, due, stop));
    }
    if (event == Stream::Event::kNothingYet) {
      send_acks();
      SMGATE_ASSIGN(event, stream->read(response, deadline, stop));
    }
    if (event == Stream::Event::kNothingYet) return {};
    if (event == Stream::Event::kEnded) return kUnreachable("The gateway ended the subscription.");
    SMGATE_TRY(note_settled(response));
    caller.succeeded();
    return {};
  }

  /// Closes this side, and reads until the gateway closes the other.
  Status drain(Status& refusal) {
    SMGATE_TRY(connect());
    send_acks();
    stream->close_writes();
    const Deadline deadline = Deadline::clock::now() + internal::kAnswerTimeout;
    for (v1::SubscribeResponse response;;) {
      SMGATE_ASSIGN(const auto event, stream->read(response, deadline));
      if (event == Stream::Event::kNothingYet) return stream->silence();
      if (event == Stream::Event::kEnded) break;
      SMGATE_TRY(note_settled(response));
      if (!response.ack_failures().empty()) {
        refusal = envelope::from_proto(response.ack_failures(0).error());
      }
    }
    acks.clear();
    return {};
  }
};

Feed::Feed(const Connection& connection, const std::vector<Address>& mailboxes,
           std::stop_token stop, const FeedOptions& options)
    : state_(std::make_unique<State>(internal::Caller(connection), std::move(stop))) {
  v1::Subscription& subscription = *state_->start.mutable_start();
  subscription.set_feed(options.name);
  subscription.set_window(options.window);
  for (const Address& mailbox : mailboxes) {
    *subscription.add_mailboxes() = internal::to_proto(mailbox);
  }
}

Feed::~Feed() = default;

Result<v1::SubscribeResponse> Feed::next(Deadline deadline) {
  while (state_->caller.wait(deadline, state_->stop)) {
    v1::SubscribeResponse response;
    const Status status = state_->read(response, deadline);
    if (status) return response;
    restart();
    SMGATE_TRY(state_->caller.failed(status.error()));
  }
  return v1::SubscribeResponse();
}

void Feed::acknowledge(v1::Ack ack) {
  if (ack.has_position()) state_->acks.push_back(std::move(ack));
}

void Feed::restart() { state_->stream.reset(); }

Status Feed::settle() {
  Status refusal;
  SMGATE_TRY(state_->caller.persist([&] {
    Status status = state_->acks.empty() ? Status() : state_->drain(refusal);
    restart();
    return status;
  }));
  return refusal;
}

Status Feed::skip_past(const v1::Position& position) {
  if (!state_->start.start().feed().empty()) {
    return reason::kBadRequest("A named feed skips no mail; acknowledge it instead.");
  }
  SMGATE_TRY(settle());
  *state_->start.mutable_start()->mutable_after() = position;
  return {};
}

}  // namespace smgate::sdk
