#pragma once

#include <memory>

#include "gateway/services.h"
#include "gateway/tls_source.h"

namespace smgate::gateway {

/// One gRPC listener, with health checks and reflection.
class RpcServer {
 public:
  enum class Audience {
    kTenants,  ///< Login, the relay and the directory, for devices and backends.
    kOperator  ///< Administration and the directory.
  };

  static Result<std::unique_ptr<RpcServer>> start(const Services& services, Audience audience,
                                                  const Endpoint& address, const TlsSource& tls);
  /// Cancels whatever is still running, and waits for it to end.
  virtual ~RpcServer() = default;

  virtual uint16_t port() const = 0;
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
