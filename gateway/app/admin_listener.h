#pragma once

#include "gateway/admin/admin_api.h"
#include "gateway/app/core.h"
#include "gateway/http/server.h"
#include "gateway/rpc/server.h"

namespace smgate::gateway {

/// The admin address: the admin API over gRPC and as JSON, the console, and the monitoring routes.
class AdminListener {
 public:
  /// The core's method table must be whole but for AdminApi's rows. `key` is the deployment's.
  static Result<std::unique_ptr<AdminListener>> start(Core& core, const DataKey& key,
                                                      const TlsSource& for_grpc,
                                                      TlsSource for_https);
  ~AdminListener();

  uint16_t port() const { return https_->port(); }
  /// Lines for the operator: where the console is, and its set-up code while there is one.
  std::string welcome(const Endpoint& address);

  void follow_health() { grpc_->follow_health(); }
  /// Fails gRPC's health checks, and asks long calls to stop.
  void announce_drain();
  /// Takes no more calls, and waits for the running ones, which it cancels at `deadline`.
  void shut_down(std::chrono::system_clock::time_point deadline);

 private:
  AdminListener() = default;

  std::unique_ptr<AdminApi> api_;
  std::unique_ptr<RpcServer> grpc_;
  std::unique_ptr<http::Server> https_;
};

}  // namespace smgate::gateway
