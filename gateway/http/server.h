#pragma once

#include <memory>

#include "gateway/config/config.h"
#include "gateway/http/message.h"
#include "gateway/tls_source.h"

namespace smgate::gateway::http {

struct ServerOptions {
  Config::Console limits;
  TlsSource tls;
  Handler handler;
  /// Takes over the connected, non-blocking socket of a gRPC client, with nothing read from it.
  std::function<void(int listener, int socket)> on_grpc;
};

/// Listens on the admin address, on one thread. It serves HTTP/1.1, and hands gRPC's clients on.
class Server {
 public:
  static Result<std::unique_ptr<Server>> start(const Endpoint& address, ServerOptions options);
  /// Closes every connection, after a moment for the responses that are on their way. The handler
  /// must have given up every `Reply` that it kept, and may keep no more.
  virtual ~Server() = default;

  virtual uint16_t port() const = 0;
  /// Once this has returned, `on_grpc` is not called again.
  virtual void stop_accepting() = 0;
};

}  // namespace smgate::gateway::http
