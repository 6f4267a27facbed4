#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>

#include "gateway/stream.h"
#include "tests/support/results.h"

namespace smgate::test {

/// A client's end of one streaming call, joined straight to the core. A wait that lasts a minute
/// throws, so a hang fails the test.
template <class Request, class Response>
class Call {
 public:
  template <class Open>
  explicit Call(Open open) : wire_(std::make_shared<Wire>()), inlet_(open(wire_)) {}
  Call(Call&&) = default;
  /// Cancels the call.
  ~Call() {
    if (inlet_) inlet_->on_end();
  }

  void send(const Request& request) {
    take_read();
    const std::string wire = request.SerializeAsString();
    const auto parsed = gateway::make_in_arena<Request>();
    if (!parsed->ParseFromString(wire)) throw std::invalid_argument("The request does not parse.");
    inlet_->on_request(parsed, wire.size());
  }

  void close() {
    take_read();
    inlet_->on_input_end({});
  }

  Response receive() {
    auto lock = wait([&] { return !wire_->responses.empty() || wire_->status; });
    if (wire_->responses.empty()) throw_ended();
    auto [response, credit] = std::move(wire_->responses.front());
    wire_->responses.pop_front();
    lock.unlock();
    inlet_->on_written(credit);
    return response;
  }

  /// Waits for the call to end.
  Status status() {
    const auto lock = wait([&] { return wire_->status.has_value(); });
    return *wire_->status;
  }

  bool is_reading() const {
    const std::scoped_lock lock(wire_->mutex);
    return wire_->reading;
  }

  size_t unread_bytes() const {
    const std::scoped_lock lock(wire_->mutex);
    size_t bytes = 0;
    for (const auto& written : wire_->responses) bytes += written.first.ByteSizeLong();
    return bytes;
  }

 private:
  struct Wire final : gateway::Outlet<Response> {
    void read_next() override {
      update([&] { EXPECT_FALSE(std::exchange(reading, true)) << "two reads at once"; });
    }
    void write(const Response& response, size_t credit) override {
      update([&] { responses.emplace_back(response, credit); });
    }
    void finish(Status ending) override {
      update([&] { status = ending; });
    }
    void abort(Error error) override {
      update([&] {
        responses.clear();
        status = error;
      });
    }

    void update(const std::function<void()>& change) {
      const std::scoped_lock lock(mutex);
      if (!status) change();
      changed.notify_all();
    }

    std::mutex mutex;
    std::condition_variable changed;
    bool reading = false;
    std::deque<std::pair<Response, size_t>> responses;
    std::optional<Status> status;
  };

  std::unique_lock<std::mutex> wait(const std::function<bool()>& done) {
    std::unique_lock lock(wire_->mutex);
    if (!wire_->changed.wait_for(lock, std::chrono::minutes(1), done)) {
      throw std::runtime_error("the gateway did not answer");
    }
    return lock;
  }

  void take_read() {
    const auto lock = wait([&] { return wire_->reading || wire_->status; });
    if (wire_->status) throw_ended();
    wire_->reading = false;
  }

  [[noreturn]] void throw_ended() const {
    must(*wire_->status);
    throw std::runtime_error("the call has ended");
  }

  std::shared_ptr<Wire> wire_;
  gateway::InletPtr<Request> inlet_;
};

}  // namespace smgate::test
