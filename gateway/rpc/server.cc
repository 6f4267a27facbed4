#include "gateway/rpc/server.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <future>

#include "gateway/rpc/admin_rpc.h"
#include "gateway/rpc/server_credentials.h"
#include "gateway/rpc/tenant_services.h"
#include "smgate/v1/directory.grpc.pb.h"

namespace smgate::gateway {
namespace {

std::once_flag libraries_set_up;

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
  // gRPC would inflate a request without bound, and ciphertext does not compress.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument("grpc.per_message_decompression", 0);
  // What one stranger can hold: streams on a connection, and the threads of reflection, which
  // blocks.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 256);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(32).Resize(config.limits.network_buffer_bytes));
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

/// Gives each call a ticket, whichever service it is for.
class Ticketing final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  explicit Ticketing(const CallTicket& calls) : calls_(calls) {}

 private:
  struct Holder final : grpc::experimental::Interceptor {
    explicit Holder(CallTicket given) : ticket(std::move(given)) {}
    void Intercept(grpc::experimental::InterceptorBatchMethods* step) override { step->Proceed(); }

    CallTicket ticket;
  };

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* /*call*/) override {
    return new Holder(calls_);
  }

  const CallTicket& calls_;
};

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(const Services& core, const Endpoint& address, const TlsSource& tls)
      : core_(core), credentials_(reloading_credentials(tls)) {
    grpc::ServerBuilder builder;
    start_for_tenants(builder, address);
  }

  GrpcServer(const Services& core, AdminApi& api, const TlsSource& tls)
      : core_(core), credentials_(reloading_credentials(tls)) {
    grpc::ServerBuilder builder;
    start_for_admin(builder, api);
  }

  ~GrpcServer() override {
    if (server_) shut_down(std::chrono::system_clock::now());
  }

  bool is_listening() const { return server_ != nullptr; }
  uint16_t port() const override { return static_cast<uint16_t>(port_); }
  void adopt(int listener, int socket) override {
    doorman_->admit(listener, LentSocket::of(socket));
  }
  void keep_awake() override {
    grpc::ClientContext call;
    call.set_deadline(deadline_in(std::chrono::milliseconds(200)));
    v1::LookUpUsersResponse unused;
    self_->LookUpUsers(&call, {}, &unused);  // It has no token, and is refused at once.
  }
  void follow_health() override {
    const bool healthy = core_.context.store.health().ok();
    if (healthy != std::exchange(healthy_, healthy)) {
      server_->GetHealthCheckService()->SetServingStatus(healthy);
    }
  }
  void announce_drain() override { server_->GetHealthCheckService()->Shutdown(); }

  void shut_down(std::chrono::system_clock::time_point deadline) override {
    if (doorman_) doorman_->close_door();
    const auto closed = std::async(std::launch::async, [=, this] { server_->Shutdown(deadline); });
    // gRPC waits for each client to answer a ping, which an idle one may not read for seconds.
    for (bool was_idle = false; closed.wait_for(kLastWords) != std::future_status::ready;) {
      const bool idle = calls_.use_count() == 1;
      if (std::exchange(was_idle, idle) && idle) grpc_server_cancel_all_calls(server_->c_server());
    }
  }

 private:
  /// Time for the last answers to leave.
  static constexpr std::chrono::milliseconds kLastWords{50};

  void start_for_tenants(grpc::ServerBuilder& builder, const Endpoint& address) {
    std::optional<ListeningSockets> listening = listen_on(address);
    if (!listening) return;
    port_ = listening->port;
    doorman_.emplace(limits_, core_.context.counters);
    tenant_services_.emplace(reception_.emplace(core_, *doorman_, calls_));
    for (RawService& table : tenant_services_->tables()) builder.RegisterService(&table);
    // gRPC's own check comes no sooner than `parse`, and gives no reason.
    builder.SetMaxReceiveMessageSize(-1);
    build(builder, *std::move(listening));
  }

  void start_for_admin(grpc::ServerBuilder& builder, AdminApi& api) {
    limits_.max_connections = core_.context.config.console.max_connections;
    services_ = admin_services(core_, api, doorman_.emplace(limits_, core_.context.counters));
    for (const auto& service : services_) builder.RegisterService(service.get());
    builder.SetMaxReceiveMessageSize(static_cast<int>(core_.context.config.limits.request_bytes()));
    // An interceptor slows every message, which only the operator's calls can afford.
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> ticketing;
    ticketing.push_back(std::make_unique<Ticketing>(calls_));
    builder.experimental().SetInterceptorCreators(std::move(ticketing));
    build(builder, {});
  }

  void build(grpc::ServerBuilder& builder, ListeningSockets listening) {
    configure(builder, core_.context.config);
    const std::shared_ptr acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_);
    server_ = builder.BuildAndStart();
    if (!server_) return;
    self_ = v1::DirectoryService::NewStub(server_->InProcessChannel({}));
    doorman_->open_door(std::move(listening), [acceptor](int listener, int connection) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
      parameters.listener_fd = listener;
      parameters.fd = connection;
      acceptor->HandleNewConnection(&parameters);
    });
  }

  const Services core_;
  Config::Limits limits_ = core_.context.config.limits;
  const CallTicket calls_ = std::make_shared<char>();
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::optional<Doorman> doorman_;
  std::optional<Reception> reception_;
  std::optional<TenantServices> tenant_services_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  int port_ = 0;
  bool healthy_ = true;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<v1::DirectoryService::Stub> self_;
};

}  // namespace

Result<std::unique_ptr<RpcServer>> RpcServer::start(const Services& services,
                                                    const Endpoint& address, const TlsSource& tls) {
  std::call_once(libraries_set_up, set_up_libraries);
  auto server = std::make_unique<GrpcServer>(services, address, tls);
  if (server->is_listening()) return server;
  return kCannotListen("Cannot listen on " + address.to_string() +
                       ": the port is in use or needs privileges, or the host is not this machine. "
                       "Choose another with --listen.");
}

Result<std::unique_ptr<RpcServer>> RpcServer::start_for_admin(const Services& services,
                                                              AdminApi& api, const TlsSource& tls) {
  std::call_once(libraries_set_up, set_up_libraries);
  auto server = std::make_unique<GrpcServer>(services, api, tls);
  if (server->is_listening()) return server;
  return kCannotListen("gRPC cannot serve the admin address.");
}

}  // namespace smgate::gateway
