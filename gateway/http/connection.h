#pragma once

// For server.cc alone: Asio and Beast are slow to compile.

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <sstream>

#include "base/search.h"
#include "gateway/http/greeting.h"
#include "gateway/http/server.h"

namespace smgate::gateway::http {

namespace asio = boost::asio;
namespace beast = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

class Connection;

/// What a server's connections share. Like them, it belongs to the server's thread.
struct Site {
  ServerOptions options;
  /// Those that wait for their clients, with the one that has waited longest in front.
  std::list<Connection*> waiting{};
  size_t open = 0;
  size_t owed_responses = 0;
  bool accepting = true;
  std::function<asio::ssl::context*()> tls_context{};  ///< Null if the certificate is unusable.
};

/// One client, from its first byte. Pending operations, or a pending `Reply`, keep it alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Site& site, int listener, tcp::socket socket)
      : site_(site), listener_(listener), socket_(std::move(socket)) {
    ++site_.open;
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { leave_site(); }

  void start() {
    ErrorCode error;
    peer_ = socket_.remote_endpoint(error).address();
    if (!error) socket_.non_blocking(true, error);
    if (!error) socket_.set_option(tcp::no_delay(true), error);
    if (error) return;
    if (peer_.is_v6() && peer_.to_v6().is_v4_mapped()) {
      peer_ = asio::ip::make_address_v4(asio::ip::v4_mapped, peer_.to_v6());
    }
    wait_for_client();
    sniff();
  }

  void close() {
    leave_site();
    ErrorCode ignored;
    socket_.close(ignored);
    deadline_.cancel();
    pause_.cancel();
  }

 private:
  static constexpr uint32_t kHeaderBytes = 16 * 1024;
  static constexpr size_t kReadBytes = 16 * 1024;
  static constexpr std::chrono::milliseconds kBetweenPeeks{20};

  using Done = std::function<void(ErrorCode, size_t)>;

  /// A completion that closes the connection on an error, and otherwise goes on.
  Done then(std::function<void(size_t)> next) {
    return [self = shared_from_this(), next = std::move(next)](ErrorCode error, size_t bytes) {
      if (error || self->closed_) return self->close();
      next(bytes);
    };
  }
  std::function<void(ErrorCode)> then_once_ready(void (Connection::*next)()) {
    return [done = then([this, next](size_t) { (this->*next)(); })](ErrorCode error) {
      done(error, 0);
    };
  }

  /// Gives the client its time, all in all, for what it has to do next.
  void wait_for_client() {
    stop_waiting();
    place_ = site_.waiting.insert(site_.waiting.end(), this);
    deadline_.expires_after(site_.options.limits.connection_timeout);
    deadline_.async_wait([weak = weak_from_this()](ErrorCode error) {
      const auto self = weak.lock();
      if (error || !self || !self->place_) return;
      if (self->deadline_.expiry() <= std::chrono::steady_clock::now()) self->close();
    });
  }
  void stop_waiting() {
    if (place_) site_.waiting.erase(*place_);
    place_.reset();
  }
  void leave_site() {
    stop_waiting();
    if (std::exchange(owes_response_, false)) --site_.owed_responses;
    if (!std::exchange(closed_, true)) --site_.open;
  }

  /// It only peeks, so that whoever takes the connection reads it from the start.
  void sniff() {
    std::array<uint8_t, kLongestGreeting> first{};
    ErrorCode error;
    const size_t size = socket_.receive(asio::buffer(first), tcp::socket::message_peek, error);
    if (error == asio::error::would_block) {
      return socket_.async_wait(tcp::socket::wait_read, then_once_ready(&Connection::sniff));
    }
    if (error) return close();
    switch (classify({first.data(), size})) {
      case Greeting::kIncomplete:  // The socket stays readable, so waiting on it would spin.
        pause_.expires_after(kBetweenPeeks);
        return pause_.async_wait(then_once_ready(&Connection::sniff));
      case Greeting::kPlain:
        return begin_request();
      case Greeting::kHttps:
        return shake_hands();
      case Greeting::kGrpc:
        if (site_.accepting) {
          const int socket = socket_.release(error);
          if (!error) site_.options.on_grpc(listener_, socket);
        }
        return close();
    }
  }

  void shake_hands() {
    asio::ssl::context* context = site_.tls_context();
    if (context == nullptr) return close();
    tls_.emplace(socket_, *context);
    tls_->async_handshake(asio::ssl::stream_base::server,
                          then_once_ready(&Connection::begin_request));
  }

  void begin_request() {
    header_bytes_ = 0;
    parser_.emplace();
    parser_->header_limit(kHeaderBytes);
    parser_->body_limit(site_.options.limits.max_request_bytes);
    wait_for_client();
    parse();
  }

  void parse() {
    ErrorCode error;
    while (!error && !unparsed_.empty() && !parser_->is_done()) {
      const bool in_header = !parser_->is_header_done();
      const size_t taken = parser_->put(asio::buffer(unparsed_), error);
      unparsed_.erase(0, taken);
      if (in_header) header_bytes_ += taken;
    }
    if (error == beast::error::body_limit) {
      return refuse(413, "The request is larger than console.max_request_bytes.\n");
    }
    // Beast limits neither a header that comes in pieces nor a chunk's heading.
    const bool wants_more = error == beast::error::need_more;
    if (error == beast::error::header_limit || header_bytes_ > kHeaderBytes ||
        (wants_more && unparsed_.size() > kHeaderBytes)) {
      return refuse(431, "The request's headers are larger than 16 KiB.\n");
    }
    if (error && !wants_more) return refuse(400, "That is not an HTTP/1.1 request.\n");
    if (parser_->is_done()) return serve();

    const Done done = then([this](size_t bytes) {
      unparsed_.append(incoming_.data(), bytes);
      parse();
    });
    tls_ ? tls_->async_read_some(asio::buffer(incoming_), done)
         : socket_.async_read_some(asio::buffer(incoming_), done);
  }

  void serve() {
    beast::request<beast::string_body> parsed = parser_->release();
    const std::string target(parsed.target());
    Request request{.method = std::string(parsed.method_string()),
                    .path = target.substr(0, target.find('?')),
                    .body = std::move(parsed.body()),
                    .peer = peer_.to_string(),
                    .from_loopback = peer_.is_loopback(),
                    .over_tls = tls_.has_value()};
    for (const auto& field : parsed) {
      std::string name(field.name_string());
      std::ranges::transform(name, name.begin(), lower_case);
      std::string& value = request.headers[name];
      value += (value.empty() ? "" : name == "cookie" ? "; " : ", ") + std::string(field.value());
    }
    keep_alive_ = parsed.keep_alive() && parsed.version() == 11;
    head_only_ = parsed.method() == beast::verb::head;

    stop_waiting();
    owes_response_ = true;
    ++site_.owed_responses;
    // The reply gives up its claim as it posts, so the connection is destroyed on this thread.
    const auto claim = std::make_shared<std::shared_ptr<Connection>>(shared_from_this());
    site_.options.handler(std::move(request), [claim](Response response) {
      const auto executor = (*claim)->socket_.get_executor();
      asio::post(executor, [self = std::move(*claim), response = std::move(response)] {
        self->send(response);
      });
    });
  }

  void refuse(unsigned status, std::string text) {
    keep_alive_ = false;
    head_only_ = false;
    send({status, std::move(text)});
  }

  void send(const Response& response) {
    if (closed_) return;
    beast::response<beast::string_body> message;
    message.result(response.status);
    message.set(beast::field::content_type, response.content_type);
    message.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.keep_alive(keep_alive_);
    message.content_length(response.body.size());
    std::ostringstream head;
    head << message.base();
    outgoing_ = std::move(head).str();
    if (!head_only_) outgoing_ += response.body;

    wait_for_client();
    const Done done = then([this](size_t /*bytes*/) {
      outgoing_ = std::string();
      if (std::exchange(owes_response_, false)) --site_.owed_responses;
      if (keep_alive_) return begin_request();
      ErrorCode ignored;
      socket_.shutdown(tcp::socket::shutdown_send, ignored);
      linger();
    });
    tls_ ? asio::async_write(*tls_, asio::buffer(outgoing_), done)
         : asio::async_write(socket_, asio::buffer(outgoing_), done);
  }

  /// Closing with bytes unread would reset the connection, and could lose the response.
  void linger() {
    socket_.async_read_some(asio::buffer(incoming_), then([this](size_t /*bytes*/) { linger(); }));
  }

  Site& site_;
  const int listener_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  asio::ip::address peer_;
  asio::steady_timer deadline_{socket_.get_executor()};
  asio::steady_timer pause_{socket_.get_executor()};
  std::optional<std::list<Connection*>::iterator> place_;  ///< In `site_.waiting`.

  std::array<char, kReadBytes> incoming_{};
  std::string unparsed_;
  size_t header_bytes_ = 0;
  std::optional<beast::request_parser<beast::string_body>> parser_;
  std::string outgoing_;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool owes_response_ = false;
  bool closed_ = false;
};

}  // namespace smgate::gateway::http
