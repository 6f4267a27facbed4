#include "gateway/tuning/courier.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/reasons.h"
#include "envelope/errors.h"

namespace smgate::gateway::tune {
namespace {

/// A request ends with the message that reaches this.
constexpr size_t kRequestBytes = kMiB;

}  // namespace

void Outcome::add(Instant sent, Instant delivered, size_t bytes) {
  const double microseconds = std::max(1.0, 1e6 * Seconds(delivered - sent).count());
  const auto bucket = static_cast<size_t>(std::log(microseconds) / std::log(kGrowth));
  ++buckets_[std::min(bucket, kBuckets - 1)];
  ++messages_;
  bytes_ += bytes;
  last_ = delivered;
}

void Outcome::add(const Outcome& other) {
  for (size_t i = 0; i < kBuckets; ++i) buckets_[i] += other.buckets_[i];
  messages_ += other.messages_;
  bytes_ += other.bytes_;
  last_ = std::max(last_, other.last_);
}

/// The upper end of its bucket.
double Outcome::percentile_ms(double part) const {
  const auto rank = static_cast<uint64_t>(std::ceil(part * static_cast<double>(messages_)));
  size_t passed = 0;
  for (uint64_t below = 0; below < rank;) below += buckets_[passed++];
  return std::pow(kGrowth, passed) / 1000;
}

Measurement Outcome::since(Instant start) const {
  const Seconds taken = last_ - start;
  return {taken, static_cast<double>(messages_) / taken.count(),
          static_cast<double>(bytes_) / taken.count(), percentile_ms(0.5), percentile_ms(0.99)};
}

/// The transport's half of one of the courier's streams.
template <class Response>
class Courier::Line final : public Outlet<Response> {
 public:
  Line(Courier& courier, bool& may_send) : courier_(courier), may_send_(may_send) {}

  void read_next() override {
    handle([&] { may_send_ = true; });
  }
  void write(const Response& response, size_t credit) override {
    handle([&] { courier_.take(response, credit); });
  }
  void finish(Status status) override {
    abort(status ? reason::kShuttingDown("A stream ended.") : status.error());
  }
  void abort(Error error) override {
    handle([&] { courier_.fail(error); });
  }

 private:
  template <class Event>
  void handle(Event event) {
    const std::scoped_lock lock(courier_.mutex_);
    if (!courier_.submit_ || !courier_.status_) return;
    event();
    courier_.send();
    if (courier_.is_done()) courier_.done_.notify_one();
  }

  Courier& courier_;
  bool& may_send_;
};

Courier::Courier(Relay& relay, ScratchTenant tenant, size_t max_batch_items)
    : messages_(std::move(tenant.messages)), max_batch_items_(max_batch_items) {
  const std::scoped_lock lock(mutex_);
  submit_ =
      relay.submit(tenant.backend, std::make_shared<Line<v1::SubmitResponse>>(*this, may_submit_));
  subscribe_ = relay.subscribe(
      tenant.backend, std::make_shared<Line<v1::SubscribeResponse>>(*this, may_acknowledge_));
}

void Courier::start(size_t in_flight, Instant until) {
  const std::scoped_lock lock(mutex_);
  until_ = until;
  unsent_.assign(in_flight, instant_now());
  send();
}

Result<bool> Courier::wait(std::chrono::milliseconds moment) {
  std::unique_lock lock(mutex_);
  const bool done = done_.wait_for(lock, moment, [this] { return is_done(); });
  SMGATE_TRY(status_);
  return done;
}

bool Courier::is_done() const {
  return !status_ || (unsent_.empty() && underway_.empty() && settled_ == delivered_);
}

Outcome Courier::take_outcome() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(outcome_, {});
}

void Courier::hang_up() {
  const std::scoped_lock lock(mutex_);
  std::exchange(submit_, nullptr)->on_end();
  std::exchange(subscribe_, nullptr)->on_end();
}

void Courier::fail(const Error& error) {
  Error explained = error;
  explained.message = "The scratch gateway failed: " + error.message;
  if (status_) status_ = std::move(explained);
}

void Courier::take(const v1::SubmitResponse& response, size_t credit) {
  submit_->on_written(credit);
  for (const v1::SubmitResult& result : response.results()) {
    if (result.has_error()) return fail(envelope::from_proto(result.error()));
  }
}

void Courier::take(const v1::SubscribeResponse& response, size_t credit) {
  subscribe_->on_written(credit);
  settled_ = std::max(settled_, response.acks_settled());
  const Instant now = instant_now();
  for (const v1::Delivery& delivery : response.deliveries()) {
    if (delivery.has_error()) return fail(envelope::from_proto(delivery.error()));
    if (underway_.empty()) return fail(reason::kDamaged("It delivered more than it was sent."));
    ++delivered_;
    unacknowledged_.push_back(delivery.position());
    Underway& oldest = underway_.front();
    if (--oldest.devices_left > 0) continue;
    outcome_.add(oldest.since, now, oldest.body_bytes);
    underway_.pop_front();
    if (now < until_) unsent_.push_back(now);
  }
}

void Courier::send() {
  if (may_submit_ && !unsent_.empty()) {
    auto request = make_in_arena<v1::SubmitRequest>();
    size_t bytes = 0;
    for (size_t room = max_batch_items_; room > 0 && !unsent_.empty() && bytes < kRequestBytes;
         --room, unsent_.pop_front()) {
      const ScratchMessage& message = messages_[next_++ % messages_.size()];
      *request->add_submissions() = message.submission;
      bytes += message.wire_bytes;
      underway_.push_back({unsent_.front(), message.body_bytes, message.devices});
    }
    may_submit_ = false;
    submit_->on_request(std::move(request), bytes);
  }
  if (may_acknowledge_ && (!has_subscribed_ || !unacknowledged_.empty())) {
    auto request = make_in_arena<v1::SubscribeRequest>();
    if (!std::exchange(has_subscribed_, true)) request->mutable_start();
    for (size_t room = max_batch_items_; room > 0 && !unacknowledged_.empty();
         --room, unacknowledged_.pop_front()) {
      *request->add_acks()->mutable_position() = unacknowledged_.front();
    }
    may_acknowledge_ = false;
    const size_t bytes = request->ByteSizeLong();
    subscribe_->on_request(std::move(request), bytes);
  }
}

}  // namespace smgate::gateway::tune
