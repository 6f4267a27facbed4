#pragma once

// The two halves of a streaming call, as the core sees it. They keep gRPC out of the core.

#include <memory>

#include "base/result.h"
#include "gateway/arena.h"

namespace smgate::gateway {

/// The transport's half. Thread-safe, never blocks, and does nothing once the call has ended.
template <class Response>
class Outlet {
 public:
  virtual ~Outlet() = default;

  /// Asks for one more request. Not asking is how the core pushes back.
  virtual void read_next() = 0;
  /// Queues a response. `credit` comes back through `on_written` once it has left.
  virtual void write(const Response& response, size_t credit) = 0;
  /// Ends the call after the queued responses.
  virtual void finish(Status status) = 0;
  /// Ends the call and drops the queued responses, even after `finish`. The error cannot reach a
  /// client that has stopped reading, so calling this again a moment later cuts that client off.
  virtual void abort(Error error) = 0;
};

/// The core's half. The transport calls it from any thread, and it only enqueues.
template <class Request>
class Inlet {
 public:
  virtual ~Inlet() = default;

  virtual void on_request(ArenaPtr<Request> request, size_t wire_bytes) = 0;
  /// In place of a request: the client has closed its side, or has sent one that does not parse.
  virtual void on_input_end(Status why) = 0;
  virtual void on_written(size_t credit) = 0;
  /// The call has ended, for whatever reason. Nothing follows.
  virtual void on_end() = 0;
};

template <class Response>
using OutletPtr = std::shared_ptr<Outlet<Response>>;
template <class Request>
using InletPtr = std::shared_ptr<Inlet<Request>>;

}  // namespace smgate::gateway
