#pragma once

// All that the SDK needs of gRPC. It starts no threads: a stream moves while its owner reads.

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "sdk/cpp/message.h"

namespace google::protobuf {
class MessageLite;
}
namespace grpc {
class Channel;
}

namespace smgate::sdk::internal {

using Proto = google::protobuf::MessageLite;

/// One TLS connection, shared with no other channel.
class Channel {
 public:
  Channel(std::string address, const std::string& tls_root,
          std::chrono::milliseconds between_pings);

 private:
  friend class Stream;

  std::string address_;
  std::shared_ptr<grpc::Channel> channel_;
};

/// What goes with a call, where not empty.
struct Metadata {
  std::string_view token{};
  std::string_view tenant{};
  /// Not sent. gRPC reconnects unasked, so the call fails, with nothing sent, unless the connection
  /// that would carry it has this certificate, as DER.
  std::string_view certificate{};
};

/// One call, which destruction cancels. For one thread at a time.
class Stream {
 public:
  enum class Event { kMessage, kNothingYet, kEnded };

  /// `method` is `Service/Method`.
  Stream(const Channel& channel, std::string_view method, Metadata metadata);
  ~Stream();

  /// Queues a serialised request. A failure shows in `read`.
  void write(Bytes request);
  /// Ends the requests, after those that are queued.
  void close_writes();

  /// Waits for a response, the deadline, a stop, or the end of the call. An end other than OK is an
  /// error. A stream takes one `stop` in its life.
  Result<Event> read(Proto& response, Deadline deadline, const std::stop_token& stop = {});
  /// As `read`, where anything but a response is a failure.
  Status expect(Proto& response, Deadline deadline);

  /// The DER form of the server's certificate, once a response has come.
  Bytes peer_certificate() const;

  /// The error for a server that has kept silent for too long.
  Error silence() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace smgate::sdk::internal
