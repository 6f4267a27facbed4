#include "gateway/rpc/server_credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <mutex>

namespace smgate::gateway {
namespace {

/// gRPC's C++ API can reload only by polling files, and the gateway's own key is never in one.
class ReloadingCredentials final : public grpc::ServerCredentials {
 public:
  explicit ReloadingCredentials(TlsSource source) : source_(std::move(source)) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE, fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status fetch(
      void* context, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<ReloadingCredentials*>(context);
    const std::scoped_lock lock(self.mutex_);
    std::shared_ptr<const TlsIdentity> now = self.source_();
    if (now == self.given_) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{now->key.c_str(), now->chain.c_str()};
    // gRPC asserts that there are roots for clients' certificates, though none is asked for.
    *config = grpc_ssl_server_certificate_config_create(now->chain.c_str(), &pair, 1);
    self.given_ = std::move(now);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  TlsSource source_;
  std::mutex mutex_;  ///< Guards `given_`.
  std::shared_ptr<const TlsIdentity> given_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> reloading_credentials(TlsSource source) {
  return std::make_shared<ReloadingCredentials>(std::move(source));
}

}  // namespace smgate::gateway
