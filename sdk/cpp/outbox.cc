#include "sdk/cpp/outbox.h"

#include <google/protobuf/io/coded_stream.h>

#include <deque>

#include "envelope/errors.h"
#include "sdk/cpp/internal/link.h"

namespace smgate::sdk {
namespace {

using internal::Stream;

// Several batches stay in flight, so that the gateway checks one while it syncs another.
constexpr size_t kBatchItems = 128;
constexpr size_t kBatchBytes = size_t{1} << 20;
constexpr size_t kMostItems = 4 * kBatchItems;
constexpr size_t kMostBytes = 8 * kBatchBytes;

/// A SubmitRequest of one submission. Joined, such requests are a request of them all.
Bytes as_request(const v1::Submission& submission) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint8_t kLengthDelimited = 2;
  const size_t size = submission.ByteSizeLong();
  Bytes bytes(1 + CodedOutputStream::VarintSize64(size) + size, '\0');
  uint8_t* out = writable(bytes).data();
  *out++ = v1::SubmitRequest::kSubmissionsFieldNumber << 3 | kLengthDelimited;
  submission.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint64ToArray(size, out));
  return bytes;
}

}  // namespace

class Outbox::State {
 public:
  explicit State(const Connection& connection) : caller_(connection) {}

  void add(Bytes request, Completion<v1::Acceptance> done) {
    if (!given_up_.ok()) return done(given_up_.error());
    ++items_;
    bytes_ += request.size();
    queued_.push_back({std::move(request), std::move(done)});
    if (queued_.size() % kBatchItems == 0) step(Deadline{});
    while (items_ > kMostItems || (bytes_ > kMostBytes && items_ > 1)) step(Deadline::max());
  }

  void run_until(Deadline deadline) {
    flushing_ = deadline == Deadline::max();
    while (items_ > 0 && step(deadline)) continue;
    if (std::exchange(flushing_, false)) given_up_ = {};
  }

 private:
  struct Item {
    Bytes request;
    Completion<v1::Acceptance> done;
    bool in_doubt = false;  ///< An earlier attempt may have stored it.
  };
  using Batch = std::vector<Item>;

  /// Sends what it can, and takes one answer or failure. False if the deadline came first.
  bool step(Deadline deadline) {
    if (in_flight_.empty() && !caller_.wait(deadline)) return false;
    const Result<bool> progressed = exchange(deadline);
    if (progressed) return *progressed;
    stream_.reset();
    start_over(progressed.error());
    return true;
  }

  Result<bool> exchange(Deadline deadline) {
    if (!stream_) {
      SMGATE_TRY(caller_.learn_limits());
      stream_ = caller_.open("RelayService/Submit");
    }
    while (has_batch_to_send()) send_batch();
    if (in_flight_.empty()) return true;

    v1::SubmitResponse response;
    SMGATE_ASSIGN(const auto event, stream_->read(response, std::min(deadline, answer_due_)));
    if (event == Stream::Event::kNothingYet && deadline < answer_due_) return false;
    if (event != Stream::Event::kMessage) return stream_->silence();
    SMGATE_TRY(take(response));
    if (in_flight_.empty() && !deferred_.empty()) start_over(deferred_by_);
    return true;
  }

  /// While a batch is unanswered the next waits until it is full. Otherwise each answer to a lone
  /// message would let one more out alone, and an outbox that fell behind would never catch up.
  bool has_batch_to_send() const {
    if (queued_.empty() || !deferred_.empty()) return false;
    if (in_flight_.empty() || flushing_ || queued_.size() >= most_items()) return true;
    size_t bytes = 0;
    for (const Item& item : queued_) bytes += item.request.size();
    return bytes >= most_bytes();
  }

  size_t most_items() const {
    return std::min<size_t>(kBatchItems, caller_.limits().max_batch_items());
  }
  size_t most_bytes() const {
    return std::min<size_t>(kBatchBytes, caller_.limits().max_batch_bytes());
  }

  void send_batch() {
    const v1::Limits& limits = caller_.limits();
    Batch batch;
    size_t size = 0;
    for (; !queued_.empty() && batch.size() < most_items(); queued_.pop_front()) {
      Item& item = queued_.front();
      if (item.request.size() > limits.max_batch_bytes()) {
        finish(item,
               reason::kTooLarge("The message is too large: the gateway takes " +
                                 std::to_string(limits.max_body_bytes()) + " bytes at most."));
        continue;
      }
      if (!batch.empty() && size + item.request.size() > most_bytes()) break;
      size += item.request.size();
      batch.push_back(std::move(item));
    }
    if (batch.empty()) return;

    Bytes request;
    request.reserve(size);
    for (const Item& item : batch) request += item.request;
    stream_->write(std::move(request));
    if (in_flight_.empty()) expect_answer();
    in_flight_.push_back(std::move(batch));
  }

  Status take(v1::SubmitResponse& response) {
    Batch& batch = in_flight_.front();
    if (std::cmp_not_equal(response.results_size(), batch.size())) {
      return kBadAnswer("The gateway did not give one result for each submission.");
    }
    const size_t unfinished = items_;
    auto item = batch.begin();
    for (v1::SubmitResult& result : *response.mutable_results()) {
      if (result.has_accepted()) {
        finish(*item++, std::move(*result.mutable_accepted()));
      } else if (Error error = envelope::from_proto(result.error());
                 internal::is_transient(error)) {
        item->in_doubt |= error.is(reason::kOutcomeUnknown);
        deferred_by_ = std::move(error);
        deferred_.push_back(std::move(*item++));
      } else {
        finish(*item++, std::move(error));
      }
    }
    in_flight_.pop_front();
    expect_answer();
    // Under a limit on the rate every batch may have refusals, and still the queue moves.
    if (items_ < unfinished) caller_.succeeded();
    return {};
  }

  /// Queues everything unanswered again, oldest first, or fails it all.
  void start_over(const Error& error) {
    // These two refuse a stream before anything is read from it.
    if (!error.is(reason::kNotAllowed) && !error.is(reason::kBadToken)) {
      for (Batch& batch : in_flight_) {
        for (Item& item : batch) item.in_doubt = true;
      }
    }
    in_flight_.push_front(std::exchange(deferred_, {}));
    for (; !in_flight_.empty(); in_flight_.pop_back()) {
      Batch& batch = in_flight_.back();
      queued_.insert(queued_.begin(), std::make_move_iterator(batch.begin()),
                     std::make_move_iterator(batch.end()));
    }
    given_up_ = caller_.failed(error);
    if (given_up_.ok()) return;
    const Error unknown =
        reason::kOutcomeUnknown(error.message + " The message may or may not have been accepted.");
    for (Item& item : std::exchange(queued_, {})) {
      finish(item, item.in_doubt ? unknown : error);
    }
  }

  void expect_answer() {
    answer_due_ = Deadline::clock::now() + internal::time_allowed_for(bytes_);
  }

  void finish(Item& item, Result<v1::Acceptance> result) {
    --items_;
    bytes_ -= item.request.size();
    item.done(std::move(result));
  }

  internal::Caller caller_;
  std::unique_ptr<Stream> stream_;

  // In the order in which they were added: deferred, in flight, queued.
  Batch deferred_;  ///< Refused for now. Nothing more is sent until these have been sent again.
  std::deque<Batch> in_flight_;
  std::deque<Item> queued_;
  size_t items_ = 0;
  size_t bytes_ = 0;
  bool flushing_ = false;

  Error deferred_by_;
  Status given_up_;  ///< An error from when the outbox gives up until the next flush.
  Deadline answer_due_{};
};

Outbox::Outbox(const Connection& connection) : state_(std::make_unique<State>(connection)) {}

Outbox::~Outbox() { flush(); }

void Outbox::add(const v1::Submission& submission, Completion<v1::Acceptance> done) {
  state_->add(as_request(submission), std::move(done));
}

void Outbox::run_until(Deadline deadline) { state_->run_until(deadline); }

}  // namespace smgate::sdk
