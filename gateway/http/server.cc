#include "gateway/http/server.h"

#include <fcntl.h>
#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <set>
#include <thread>

#include "base/await.h"
#include "gateway/http/connection.h"

namespace smgate::gateway::http {
namespace {

constexpr std::chrono::milliseconds kAfterFailedAccept{100};
constexpr std::chrono::seconds kLastResponses{1};

/// Null if the identity is unusable.
std::unique_ptr<asio::ssl::context> tls_context_for(const TlsIdentity& identity) {
  auto context = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX* native = context->native_handle();
  SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  ErrorCode error;
  context->use_certificate_chain(asio::buffer(identity.chain), error);
  if (!error) context->use_private_key(asio::buffer(identity.key), asio::ssl::context::pem, error);
  if (!error && SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION) == 1 &&
      SSL_CTX_set_cipher_list(native, "ECDHE+AESGCM:ECDHE+CHACHA20") == 1) {
    return context;
  }
  log::warning("The console's TLS certificate is unusable: " + error.message());
  return nullptr;
}

class AsioServer final : public Server {
 public:
  explicit AsioServer(ServerOptions options) : site_{.options = std::move(options)} {
    site_.tls_context = [this] {
      if (auto identity = site_.options.tls(); identity != identity_) {
        if (auto context = tls_context_for(*identity)) tls_ = std::move(context);
        identity_ = std::move(identity);
      }
      return tls_.get();
    };
  }

  ~AsioServer() override {
    io_.stop();
    if (!thread_.joinable()) return;
    thread_.join();
    guarded([this] {
      io_.restart();
      close_listeners();
      const auto deadline = std::chrono::steady_clock::now() + kLastResponses;
      while (site_.owed_responses != 0 && io_.run_one_until(deadline) != 0) continue;
    });
  }

  /// On every address that the host has, as gRPC would.
  ErrorCode listen(const Endpoint& address) {
    ErrorCode error;
    port_ = address.port;
    const auto found = tcp::resolver(io_).resolve(address.host, "0", tcp::resolver::passive, error);
    std::set<asio::ip::address> hosts;
    for (const auto& entry : found) hosts.insert(entry.endpoint().address());
    for (const asio::ip::address& host : hosts) {
      error = listen_on({host, port_});
      if (error == asio::error::address_in_use) return error;
    }
    if (listeners_.empty()) return error ? error : asio::error::host_not_found;
    for (Listener& listener : listeners_) accept(listener);
    thread_ = std::thread([this] { run(); });
    return {};
  }

  uint16_t port() const override { return port_; }

  void stop_accepting() override {
    await<bool>([this](const auto& done) {
      asio::post(io_, [this, done] {
        close_listeners();
        done(true);
      });
    });
  }

 private:
  struct Listener {
    tcp::acceptor acceptor;
    asio::steady_timer pause;
  };

  ErrorCode listen_on(const tcp::endpoint& endpoint) {
    tcp::acceptor acceptor(io_);
    ErrorCode error;
    acceptor.open(endpoint.protocol(), error);
    if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false), error);
    if (!error) acceptor.bind(endpoint, error);
    if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
    if (!error) port_ = acceptor.local_endpoint(error).port();
    if (error) return error;
    fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    listeners_.push_back({std::move(acceptor), asio::steady_timer(io_)});
    return {};
  }

  void accept(Listener& listener) {
    if (!site_.accepting) return;
    listener.acceptor.async_accept([this, &listener](ErrorCode error, tcp::socket socket) {
      if (!site_.accepting) return;
      if (error) {  // Out of files, most likely, so trying again at once would spin.
        listener.pause.expires_after(kAfterFailedAccept);
        return listener.pause.async_wait([this, &listener](ErrorCode) { accept(listener); });
      }
      accept(listener);
      fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
      // Making room, rather than refusing, keeps those who connect and stall from shutting others
      // out.
      if (site_.open >= site_.options.limits.max_connections) {
        if (site_.waiting.empty()) return;
        site_.waiting.front()->close();
      }
      std::make_shared<Connection>(site_, listener.acceptor.native_handle(), std::move(socket))
          ->start();
    });
  }

  void close_listeners() {
    site_.accepting = false;
    ErrorCode ignored;
    for (Listener& listener : listeners_) listener.acceptor.close(ignored);
  }

  void run() {
    pthread_setname_np(pthread_self(), "https");
    while (!io_.stopped()) guarded([this] { io_.run(); });
  }

  /// A handler that throws takes its own connection with it, and no other.
  static void guarded(const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      log::warning("An HTTP connection failed: " + std::string(error.what()));
    }
  }

  // Destroying `io_` destroys the connections, which use these three.
  Site site_;
  std::shared_ptr<const TlsIdentity> identity_;
  std::unique_ptr<asio::ssl::context> tls_;

  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_{io_.get_executor()};
  std::list<Listener> listeners_;
  uint16_t port_ = 0;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(const Endpoint& address, ServerOptions options) {
  auto server = std::make_unique<AsioServer>(std::move(options));
  const ErrorCode error = server->listen(address);
  if (!error) return server;
  return kCannotListen("Cannot listen on " + address.to_string() + ": " + error.message() +
                       ". Choose another with --admin-listen.");
}

}  // namespace smgate::gateway::http
