#pragma once

// Staying connected: when to try again, on which connection, and with which token.

#include <mutex>
#include <optional>

#include "sdk/cpp/connection.h"
#include "sdk/cpp/internal/login.h"

namespace smgate::sdk::internal {

/// How long the gateway may keep silent while it owes an answer.
inline constexpr std::chrono::seconds kAnswerTimeout{30};

/// The slowest network that is worth waiting for.
inline constexpr size_t kSlowestBytesPerSecond = size_t{32} << 10;

/// How long an exchange of so many bytes may take.
constexpr std::chrono::seconds time_allowed_for(size_t bytes) {
  return kAnswerTimeout + std::chrono::seconds(bytes / kSlowestBytesPerSecond);
}

/// Whether the same request may succeed after a wait, with nobody doing anything about it.
bool is_transient(const Error& error);

/// A connection and the token that goes with it. They are replaced together, so that a device
/// checks the gateway anew after every break.
struct Route {
  Channel channel;
  Session session{};
  std::optional<v1::Limits> limits{};  ///< Guarded by the link's mutex.
};

/// What a Connection's copies share. Thread-safe.
class Link {
 public:
  using LogIn = std::function<Result<Session>(const Channel&)>;

  Link(v1::Contact contact, std::variant<std::string, LogIn> token, ConnectionOptions options)
      : contact_(std::move(contact)), token_(std::move(token)), options_(std::move(options)) {}

  static std::shared_ptr<Link> of(const Connection& connection) { return connection.link_; }
  static Connection share(std::shared_ptr<Link> link) { return Connection(std::move(link)); }

  /// The route in use, or one attempt at a new one.
  Result<std::shared_ptr<Route>> route();
  /// Makes the next route a new one, unless another caller has seen to that.
  void abandon(const Route* route);

  std::optional<v1::Limits> limits_of(const Route& route);
  void set_limits(Route& route, const v1::Limits& limits);

  bool can_log_in() const { return std::holds_alternative<LogIn>(token_); }
  bool has_other_gateways() const { return contact_.addresses_size() > 1; }
  const ConnectionOptions& options() const { return options_; }

 private:
  const v1::Contact contact_;
  const std::variant<std::string, LogIn> token_;
  const ConnectionOptions options_;

  std::mutex mutex_;
  std::shared_ptr<Route> route_;
  size_t routes_tried_ = 0;
};

/// The attempts at one call, or at keeping one stream open. For one thread at a time.
class Caller {
 public:
  /// The operator names a `tenant` to make directory calls.
  explicit Caller(const Connection& connection, std::string tenant = {})
      : link_(Link::of(connection)), tenant_(std::move(tenant)) {}

  // One attempt each.
  Status connect();
  Status learn_limits();
  Status call_once(std::string_view method, const Proto& request, Proto& response,
                   size_t response_bytes = 0);

  // What `connect` and `learn_limits` got.
  const Route& route() const { return *route_; }
  const v1::Limits& limits() const { return limits_; }
  std::unique_ptr<Stream> open(std::string_view method) const;

  /// Plans the next attempt, or gives the error back if there should be none.
  Status failed(const Error& error);
  void succeeded();
  /// Waits until the next attempt is due. False if the deadline or a stop came first.
  bool wait(Deadline deadline = Deadline::max(), const std::stop_token& stop = {}) const;

  /// Repeats an attempt for as long as `failed` allows.
  Status persist(const std::function<Status()>& attempt);

  /// A call that is safe to repeat. A large response is given the time for `response_bytes`.
  template <class Response>
  Result<Response> call(std::string_view method, const Proto& request, size_t response_bytes = 0) {
    Response response;
    SMGATE_TRY(persist([&] { return call_once(method, request, response, response_bytes); }));
    return response;
  }

  /// Calls a listing method for each page, and gathers the `items` of them all.
  template <class Response, class Item, class Request>
  Result<std::vector<Item>> list(
      std::string_view method, Request request,
      const google::protobuf::RepeatedPtrField<Item>& (Response::*items)() const) {
    std::vector<Item> all;
    do {
      SMGATE_ASSIGN(const Response page, call<Response>(method, request));
      all.insert(all.end(), (page.*items)().begin(), (page.*items)().end());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return all;
  }

  /// Follows a method that streams its responses, and calls it again, with `request` as it then is,
  /// whenever it breaks. `take` looks at `response`, and says whether the stream has caught up.
  Status watch(std::string_view method, const Proto& request, Proto& response,
               const std::function<Result<bool>()>& take, const Until& until);

 private:
  std::shared_ptr<Link> link_;
  std::string tenant_;
  std::shared_ptr<Route> route_;
  v1::Limits limits_;

  int failures_ = 0;  ///< In a row.
  std::optional<Deadline> failing_since_;
  Deadline next_attempt_{};
};

}  // namespace smgate::sdk::internal
