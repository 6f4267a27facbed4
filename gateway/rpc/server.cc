#include "gateway/rpc/server.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "gateway/rpc/admin_rpc.h"
#include "gateway/rpc/attachment_rpc.h"
#include "gateway/rpc/crypto_rpc.h"
#include "gateway/rpc/directory_rpc.h"
#include "gateway/rpc/login_rpc.h"
#include "gateway/rpc/relay_rpc.h"
#include "gateway/rpc/server_credentials.h"

namespace smgate::gateway {
namespace {

constexpr Reason kCannotListen{Code::kFailedPrecondition, "CANNOT_LISTEN"};

/// Any stranger can make the libraries log an error, by failing a handshake or sending rubbish, so
/// their lines are for debugging only.
void set_up_libraries() {
  gpr_set_log_function([](gpr_log_func_args* line) {
    if (line->severity == GPR_LOG_SEVERITY_ERROR) log::debug(std::string("gRPC: ") + line->message);
  });
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel level, const char* /*file*/,
                                     int /*line*/, const std::string& text) {
    const bool fatal = level == google::protobuf::LOGLEVEL_FATAL;
    log::write(fatal ? log::Level::kError : log::Level::kDebug, "protobuf: " + text);
  });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

void configure(grpc::ServerBuilder& builder, const Config& config) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(config.limits.request_bytes()));
  // What one stranger can hold: streams on a connection, and the threads of reflection, which
  // blocks.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 256);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(32));
  // Otherwise a second gateway could take the same port, and half of the connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Pings find the peers that have vanished, whose streams would otherwise stay open for good.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
}

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(const Services& core, Audience audience, const Endpoint& address, const TlsSource& tls)
      : credentials_(reloading_credentials(tls)) {
    services_.push_back(std::make_unique<DirectoryRpc>(core, audience == Audience::kOperator));
    if (audience == Audience::kOperator) {
      services_.push_back(std::make_unique<AdminRpc>(core));
    } else {
      services_.push_back(std::make_unique<CryptoRpc>(core));
      services_.push_back(std::make_unique<LoginRpc>(core));
      services_.push_back(std::make_unique<RelayRpc>(core));
      services_.push_back(std::make_unique<AttachmentRpc>(core));
    }

    grpc::ServerBuilder builder;
    configure(builder, core.context.config);
    builder.AddListeningPort(address.to_string(), credentials_, &port_);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
    if (server_) self_ = v1::DirectoryService::NewStub(server_->InProcessChannel({}));
  }

  ~GrpcServer() override {
    if (server_) shut_down(std::chrono::system_clock::now());
  }

  bool is_listening() const { return server_ != nullptr; }
  uint16_t port() const override { return static_cast<uint16_t>(port_); }
  void keep_awake() override {
    grpc::ClientContext call;
    call.set_deadline(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
    v1::LookUpUsersResponse unused;
    self_->LookUpUsers(&call, {}, &unused);  // It has no token, and is refused at once.
  }
  void announce_drain() override { server_->GetHealthCheckService()->Shutdown(); }
  void shut_down(std::chrono::system_clock::time_point deadline) override {
    server_->Shutdown(deadline);
  }

 private:
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<v1::DirectoryService::Stub> self_;
};

}  // namespace

Result<std::unique_ptr<RpcServer>> RpcServer::start(const Services& services, Audience audience,
                                                    const Endpoint& address, const TlsSource& tls) {
  static std::once_flag once;
  std::call_once(once, set_up_libraries);
  auto server = std::make_unique<GrpcServer>(services, audience, address, tls);
  if (server->is_listening()) return server;
  return kCannotListen("Cannot listen on " + address.to_string() +
                       ": the port is in use or needs privileges, or the host is not this machine. "
                       "Choose another with " +
                       (audience == Audience::kOperator ? "--admin-listen." : "--listen."));
}

}  // namespace smgate::gateway
