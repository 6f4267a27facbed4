#pragma once

#include <memory>

#include "gateway/services.h"
#include "gateway/tls_source.h"

namespace smgate::gateway {

class AdminApi;

/// One gRPC listener, with health checks and reflection.
class RpcServer {
 public:
  /// For devices and backends.
  static Result<std::unique_ptr<RpcServer>> start(const Services& services, const Endpoint& address,
                                                  const TlsSource& tls);
  /// For the admin API. It has no port of its own, and serves what it is given to `adopt`.
  static Result<std::unique_ptr<RpcServer>> start_for_admin(const Services& services, AdminApi& api,
                                                            const TlsSource& tls);
  /// Cancels whatever is still running, and waits for it to end.
  virtual ~RpcServer() = default;

  virtual uint16_t port() const = 0;
  /// Takes over a connected, non-blocking socket, which `listener` accepted. Not after `shut_down`.
  virtual void adopt(int listener, int socket) = 0;
  /// Call it, on any one server, more than once a second. After a second with nothing to do, gRPC
  /// 1.51's callback threads all sleep for 100 ms, which the first message after a lull would feel.
  virtual void keep_awake() = 0;
  /// Makes health checks answer NOT_SERVING for as long as the store takes no writes. Call it as
  /// often.
  virtual void follow_health() = 0;
  /// Makes health checks answer NOT_SERVING for good.
  virtual void announce_drain() = 0;
  /// Takes no more calls, and waits for the running ones, which it cancels at `deadline`.
  virtual void shut_down(std::chrono::system_clock::time_point deadline) = 0;
};

}  // namespace smgate::gateway
