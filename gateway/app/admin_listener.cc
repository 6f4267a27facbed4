#include "gateway/app/admin_listener.h"

#include "gateway/http/routes.h"

namespace smgate::gateway {

Result<std::unique_ptr<AdminListener>> AdminListener::start(Core& core, const DataKey& key,
                                                            const TlsSource& for_grpc,
                                                            TlsSource for_https) {
  const Services services = core.services();
  const Config& config = services.context.config;
  std::unique_ptr<AdminListener> self(new AdminListener());
  SMGATE_ASSIGN(self->api_, AdminApi::open(services, core.deployment_vault(), key, core.methods()));
  SMGATE_ASSIGN(self->grpc_, RpcServer::start_for_admin(services, *self->api_, for_grpc));

  http::ServerOptions options{.limits = config.console, .tls = std::move(for_https)};
  SMGATE_ASSIGN(options.handler, http::routes(config.console, *self->api_, core.monitor()));
  options.on_grpc = std::bind_front(&RpcServer::adopt, self->grpc_.get());
  SMGATE_ASSIGN(self->https_, http::Server::start(config.server.admin_listen, std::move(options)));
  return self;
}

AdminListener::~AdminListener() {
  if (https_) shut_down(std::chrono::system_clock::now());
}

std::string AdminListener::welcome(const Endpoint& address) {
  const Result<std::string> code = api_->set_up_code();
  return (code ? "Set-up code: " + *code + "\n" : "") + "Console: https://" + address.to_string() +
         "/\n";
}

void AdminListener::announce_drain() {
  grpc_->announce_drain();
  api_->drain();
}

void AdminListener::shut_down(std::chrono::system_clock::time_point deadline) {
  api_->drain();
  https_->stop_accepting();
  grpc_->shut_down(deadline);
  api_->close();
}

}  // namespace smgate::gateway
