#pragma once

#include "gateway/relay/mailroom.h"
#include "gateway/stream.h"

namespace smgate::gateway {

/// What a tenant's streams have in common: moving the transport's events onto the tenant's
/// strand, reading only while there is room, and ending. Every task holds the stream, so it lives
/// until the last has run. Its protected part belongs to the strand.
template <class Request, class Response>
class RelayStream : public Inlet<Request>,
                    public Visitor,
                    public std::enable_shared_from_this<RelayStream<Request, Response>> {
 public:
  RelayStream(Mailroom& mailroom, Caller caller, OutletPtr<Response> outlet)
      : mailroom_(mailroom), caller_(std::move(caller)), outlet_(std::move(outlet)) {}

  void start() {
    post([this] {
      const Status entered = mailroom_.enter(this->shared_from_this());
      if (!entered) return abort(entered.error());
      if (!shows_the_past() || !mailroom_.tenant().is_shared()) return;
      catching_up_ = true;
      mailroom_.when_current([self = this->shared_from_this()](const Status& current) {
        self->catching_up_ = false;
        if (!current && !self->ended_) self->abort(current.error());
        self->proceed();
      });
    });
  }

  void on_request(ArenaPtr<Request> request, size_t wire_bytes) final {
    post([this, wire_bytes, request = std::move(request)] {
      reading_ = false;
      if (!is_open()) return;
      if (Status taken = take(request, wire_bytes); !taken) wind_down(std::move(taken));
    });
  }

  void on_input_end(Status why) final {
    post([this, why = std::move(why)] { wind_down(why); });
  }

  void on_written(size_t credit) final {
    post([this, credit] {
      held_bytes_ -= credit;
      written();
    });
  }

  void on_end() final {
    post([this] {
      ended_ = true;
      detach();
      mailroom_.leave(this->shared_from_this());
    });
  }

  const Caller& caller() const final { return caller_; }

  void wind_down(Status status) final {
    if (!is_open()) return;
    ending_ = std::move(status);
    proceed();
  }

  void abort(const Error& error) final {
    ended_ = true;
    outlet_->abort(error);
  }

 protected:
  /// If so, it takes no request until this gateway knows all that the others had done when it
  /// began.
  virtual bool shows_the_past() const { return true; }
  /// Starts on a request. A failure ends the stream, after the answers to earlier requests.
  virtual Status take(const ArenaPtr<Request>& request, size_t wire_bytes) = 0;
  /// Does whatever has become possible. Called after every event, until the stream ends.
  virtual void advance() = 0;
  /// Nothing that was asked is still unanswered.
  virtual bool is_idle() const = 0;
  virtual bool wants_request() const { return has_room(); }
  /// The oldest response that had not left has.
  virtual void written() {}
  /// The call is over.
  virtual void detach() = 0;

  /// Runs `event` on the strand, and then whatever it makes possible. Thread-safe.
  template <class Event>
  void post(Event event) {
    mailroom_.post([self = this->shared_from_this(), event = std::move(event)]() mutable {
      event();
      self->proceed();
    });
  }

  void proceed() {
    if (!ended_) advance();
    if (ended_) return;
    if (ending_ && is_idle()) {
      ended_ = true;
      outlet_->finish(*ending_);
    } else if (!ending_ && !reading_ && !catching_up_ && wants_request()) {
      reading_ = true;
      outlet_->read_next();
    }
  }

  bool is_open() const { return !ended_ && !ending_; }
  /// The client has closed its side, and nothing has gone wrong.
  bool is_closing() const { return !ended_ && ending_ && ending_->ok(); }
  bool has_ended() const { return ended_; }

  /// The stream's credit: bytes are held from when they are taken on until their answer has left.
  void hold(size_t bytes) { held_bytes_ += bytes; }
  void write(const Response& response, size_t held) { outlet_->write(response, held); }
  size_t room() const {
    const size_t limit = context().config.limits.stream_buffer_bytes;
    return limit - std::min(limit, held_bytes_);
  }
  bool has_room() const { return room() > 0; }

  Mailroom& mailroom() const { return mailroom_; }
  const Context& context() const { return mailroom_.workshop().context; }

 private:
  Mailroom& mailroom_;
  const Caller caller_;
  const OutletPtr<Response> outlet_;
  size_t held_bytes_ = 0;
  bool catching_up_ = false;
  bool reading_ = false;
  std::optional<Status> ending_;
  bool ended_ = false;
};

}  // namespace smgate::gateway
