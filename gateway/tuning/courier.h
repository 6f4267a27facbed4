#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "gateway/tuning/scratch_mail.h"

namespace smgate::gateway::tune {

/// What some messages came to. Its histogram is finer than the monitor's, since a point is held
/// against a budget.
class Outcome {
 public:
  void add(Instant sent, Instant delivered, size_t bytes);
  void add(const Outcome& other);
  /// For messages that were first sent at `start`. There must be at least one.
  Measurement since(Instant start) const;

 private:
  static constexpr double kGrowth = 1.01;  ///< From one bucket to the next, from a microsecond up.
  static constexpr size_t kBuckets = 2000;

  double percentile_ms(double part) const;

  std::vector<uint64_t> buckets_ = std::vector<uint64_t>(kBuckets);
  uint64_t messages_ = 0;
  uint64_t bytes_ = 0;
  Instant last_{};
};

/// A scratch tenant's backend. It submits on one stream and reads every mailbox on another, and
/// sends a new message whenever one has reached all its devices. It works inside the streams' own
/// calls, and so adds no thread to what is measured. Thread-safe.
class Courier {
 public:
  Courier(Relay& relay, ScratchTenant tenant, size_t max_batch_items);

  void start(size_t in_flight, Instant until);
  /// Whether all that it sent has been delivered and acknowledged, after waiting a moment for that.
  Result<bool> wait(std::chrono::milliseconds moment);
  Outcome take_outcome();

  /// Ends the streams. The relay must then be destroyed before this is.
  void hang_up();

 private:
  template <class Response>
  class Line;
  struct Underway {
    Instant since;
    size_t body_bytes;
    size_t devices_left;
  };

  void take(const v1::SubmitResponse& response, size_t credit);
  void take(const v1::SubscribeResponse& response, size_t credit);
  void fail(const Error& error);
  void send();
  bool is_done() const;

  const std::vector<ScratchMessage> messages_;
  const size_t max_batch_items_;

  std::mutex mutex_;  ///< Guards the rest.
  std::condition_variable done_;
  InletPtr<v1::SubmitRequest> submit_;
  InletPtr<v1::SubscribeRequest> subscribe_;
  bool may_submit_ = false;
  bool may_acknowledge_ = false;
  bool has_subscribed_ = false;
  Instant until_{};
  size_t next_ = 0;
  std::deque<Instant> unsent_;     ///< Waiting for the stream counts as latency too.
  std::deque<Underway> underway_;  ///< In the order of submission, and so of delivery.
  std::deque<v1::Position> unacknowledged_;
  uint64_t delivered_ = 0;
  uint64_t settled_ = 0;
  Outcome outcome_;
  Status status_;
};

}  // namespace smgate::gateway::tune
