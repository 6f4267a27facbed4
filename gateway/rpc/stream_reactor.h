#pragma once

#include <deque>
#include <mutex>

#include "gateway/rpc/call.h"
#include "gateway/rpc/wire.h"
#include "gateway/stream.h"

namespace smgate::gateway {

// They carry bytes, not messages, because gRPC reports a request that does not parse as if the
// client had closed its side, and such a client deserves to be told.
using RawReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

/// Each call keeps a copy until it has ended, so the copies count the calls.
using CallTicket = std::shared_ptr<const void>;

/// What a listener holds a call to.
struct Terms {
  CallTicket ticket{};
  size_t max_request_bytes = 0;
  std::function<void()> on_success{};  ///< Of a stream, just before its client learns of it.
};

/// Joins a gRPC stream to the core: all but the reading, which differs with the kind of call.
///
/// Lifetime: gRPC's claim on the reactor is `self_`, given up in OnDone; the core's is its
/// OutletPtr, which may last longer. OnDone comes only after Finish, and `mutex_` makes sure that
/// no operation starts after Finish, so the core's late calls touch nothing of gRPC's.
///
/// Cancellation: the reactor finishes at once, by itself. The core hears of it through `on_end`.
template <class Raw, class Request, class Response>
class Responder : public Raw, public Outlet<Response> {
 public:
  Responder(Call& call, Terms terms) : call_(call), terms_(std::move(terms)) {}

  void write(const Response& response, size_t credit) override {
    Outgoing outgoing{.credit = credit};
    if (const Status made = serialise(response, outgoing.bytes); !made) return abort(made.error());
    const std::scoped_lock lock(mutex_);
    if (ending_) return;
    queue_.push_back(std::move(outgoing));
    pump();
  }

  void finish(Status status) override {
    const std::scoped_lock lock(mutex_);
    if (!ending_) ending_ = std::move(status);
    pump();
  }

  void abort(Error error) override {
    const std::scoped_lock lock(mutex_);
    queue_.clear();
    if (finished_) return;
    ending_ = std::move(error);
    const auto now = std::chrono::steady_clock::now();
    if (!aborted_at_) aborted_at_ = now;
    if (now - *aborted_at_ > kGrace) call_.TryCancel();
    pump();
  }

 protected:
  /// `open(outlet)` gives the core's half, or the reason to refuse the call. gRPC runs no reaction
  /// before it has been handed the reactor. False if the call is refused.
  template <class Open>
  bool connect(std::shared_ptr<Responder> self, Open& open) {
    self_ = std::move(self);
    Result<InletPtr<Request>> inlet = open(self_);
    if (!inlet) {
      abort(inlet.error());
      return false;
    }
    inlet_ = *std::move(inlet);
    return true;
  }

  template <class Operation>
  void unless_ending(Operation start) {
    const std::scoped_lock lock(mutex_);
    if (!ending_) start();
  }

  void pass_on(grpc::ByteBuffer& bytes) {
    const size_t wire_bytes = bytes.Length();
    ArenaPtr<Request> request = make_in_arena<Request>();
    const Status parsed = parse(bytes, terms_.max_request_bytes, *request);
    parsed ? inlet_->on_request(std::move(request), wire_bytes) : inlet_->on_input_end(parsed);
  }

  void pass_on_end() { inlet_->on_input_end({}); }

 private:
  static constexpr auto kGrace = std::chrono::milliseconds(500);

  struct Outgoing {
    grpc::ByteBuffer bytes;
    size_t credit = 0;
  };

  void OnWriteDone(bool ok) override {
    size_t credit = 0;
    if (!ok) OnCancel();
    {
      const std::scoped_lock lock(mutex_);
      credit = writing_->credit;
      writing_.reset();
      pump();
    }
    inlet_->on_written(credit);
  }

  void OnCancel() override { abort({Code::kCancelled, "CANCELLED", "The call was cancelled."}); }

  void OnDone() override {
    const auto keep_alive = std::move(self_);
    terms_.ticket.reset();
    if (inlet_) std::exchange(inlet_, nullptr)->on_end();
  }

  /// Starts the next write, or finishes once there is none. Needs `mutex_`.
  void pump() {
    if (writing_ || finished_) return;
    if (!queue_.empty()) {
      writing_ = std::move(queue_.front());
      queue_.pop_front();
      this->StartWrite(&writing_->bytes);
    } else if (ending_) {
      finished_ = true;
      if (ending_->ok() && terms_.on_success) terms_.on_success();
      this->Finish(to_grpc(call_, *ending_));
    }
  }

  Call& call_;
  Terms terms_;
  std::shared_ptr<Responder> self_;
  InletPtr<Request> inlet_;

  std::mutex mutex_;  ///< Guards the five below.
  std::deque<Outgoing> queue_;
  std::optional<Outgoing> writing_;
  std::optional<Status> ending_;
  std::optional<std::chrono::steady_clock::time_point> aborted_at_;
  bool finished_ = false;
};

/// A call with a stream each way.
template <class Request, class Response>
class StreamReactor final : public Responder<RawReactor, Request, Response> {
 public:
  using Responder<RawReactor, Request, Response>::Responder;

  template <class Open>
  static RawReactor* serve(Call* call, Terms terms, Open open) {
    const auto reactor = std::make_shared<StreamReactor>(*call, std::move(terms));
    reactor->connect(reactor, open);
    return reactor.get();
  }

  void read_next() override {
    this->unless_ending([this] { this->StartRead(&incoming_); });
  }

 private:
  void OnReadDone(bool ok) override { ok ? this->pass_on(incoming_) : this->pass_on_end(); }

  grpc::ByteBuffer incoming_;
};

/// A call with one request, which is read once the call has been taken, and a stream of responses.
/// The core gets the request unasked, and after it neither another nor the end of its input.
template <class Request, class Response>
class WatchReactor final : public Responder<RawReactor, Request, Response> {
 public:
  using Responder<RawReactor, Request, Response>::Responder;

  template <class Open>
  static RawReactor* serve(Call* call, Terms terms, Open open) {
    const auto reactor = std::make_shared<WatchReactor>(*call, std::move(terms));
    if (reactor->connect(reactor, open)) {
      reactor->unless_ending([&] { reactor->StartRead(&reactor->incoming_); });
    }
    return reactor.get();
  }

  void read_next() override {}

 private:
  void OnReadDone(bool ok) override {
    if (ok) return this->pass_on(incoming_);
    this->abort(reason::kBadRequest("The call ended without a request."));
  }

  grpc::ByteBuffer incoming_;
};

}  // namespace smgate::gateway
