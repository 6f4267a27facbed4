#pragma once

#include <grpcpp/alarm.h>

#include "gateway/rpc/stream_reactor.h"

namespace smgate::gateway {

/// A call with one request and one response. gRPC would read and parse its request before anyone
/// had looked at its token, so it is served as a stream, which on the wire is the same.
///
/// Lifetime: it deletes itself in OnDone, which comes after `reply` and after `handle` has
/// returned.
class Exchange final : public RawReactor {
 public:
  /// Has to see to it that `reply` is called.
  using Handle = std::function<void(Exchange&)>;

  /// Reads the request only if there is a caller.
  Exchange(Call& call, Terms terms, Result<Caller> caller, const google::protobuf::Message& request,
           const google::protobuf::Message& response, const Handle& handle)
      : call_(call),
        terms_(std::move(terms)),
        caller_(std::move(caller)),
        request_(request.New()),
        response_(response.New()),
        handle_(handle) {
    caller_ ? StartRead(&bytes_) : reply(caller_.error());
  }

  const Caller& caller() const { return *caller_; }
  const google::protobuf::Message& request() const { return *request_; }
  google::protobuf::Message& response() { return *response_; }

  /// Keeps what counts the call's memory until the response has left.
  void keep(std::shared_ptr<const void> ticket) { ticket_ = std::move(ticket); }

  /// Cancels the call if its client has not taken the response by then.
  void cancel_after(std::chrono::seconds patience) {
    live_ = std::make_shared<LiveCall>();
    live_->call = &call_;
    alarm_.emplace().Set(deadline_in(patience), [live = live_](bool rang) {
      if (!rang) return;
      const std::scoped_lock lock(live->mutex);
      if (live->call != nullptr) live->call->TryCancel();
    });
  }

  /// Once, from any thread.
  void reply(Status status) {
    if (status) status = serialise(*response_, bytes_);
    status ? StartWriteAndFinish(&bytes_, {}, grpc::Status::OK) : Finish(to_grpc(call_, status));
  }

 private:
  /// Shared with the alarm, which may ring as the call ends.
  struct LiveCall {
    std::mutex mutex;
    Call* call = nullptr;
  };

  void OnReadDone(bool ok) override {
    if (!ok) return reply(reason::kBadRequest("The call ended without a request."));
    const Status parsed = parse(bytes_, terms_.max_request_bytes, *request_);
    parsed ? handle_(*this) : reply(parsed);
  }

  void OnDone() override {
    if (live_) {
      const std::scoped_lock lock(live_->mutex);
      live_->call = nullptr;
    }
    delete this;
  }

  Call& call_;
  const Terms terms_;
  const Result<Caller> caller_;
  const std::unique_ptr<google::protobuf::Message> request_;
  const std::unique_ptr<google::protobuf::Message> response_;
  const Handle& handle_;
  grpc::ByteBuffer bytes_;
  std::shared_ptr<const void> ticket_;
  std::shared_ptr<LiveCall> live_;
  std::optional<grpc::Alarm> alarm_;
};

}  // namespace smgate::gateway
