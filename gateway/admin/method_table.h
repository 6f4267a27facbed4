#pragma once

// The admin API's methods: who may call each, where it runs and whether it is audited. gRPC and
// JSON are both faces of this table, so a method needs its proto definition and one row:
//
//   table.add({kAuditor, Pool::kErrand, Audit::kAlways}, desk, &AuditDesk::verify);

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <tuple>

#include "base/result.h"

namespace google::protobuf {
class Descriptor;
class Message;
class MethodDescriptor;
}  // namespace google::protobuf

namespace smgate::gateway {

/// A set of roles. Bit N is the `v1::AdminRole` numbered N.
using Roles = uint32_t;
inline constexpr Roles kSystem = 1U << 1;
inline constexpr Roles kSecurity = 1U << 2;
inline constexpr Roles kAuditor = 1U << 3;
inline constexpr Roles kAnyRole = kSystem | kSecurity | kAuditor;
/// No account can hold it. The operator holds this and every other.
inline constexpr Roles kOperatorOnly = 1U << 30;
/// Even a stranger holds it.
inline constexpr Roles kAnyone = 1U << 31;

/// Who is making an admin call.
struct Actor {
  Roles roles = kAnyone;
  std::string account{};   ///< Empty for the operator and for a stranger.
  std::string token{};     ///< The account's session.
  std::string source{};    ///< Its IP address.
  std::string tenant{};    ///< The one that it names for a DirectoryService call.
  std::stop_token stop{};  ///< Stopped when the gateway drains. Long work must heed it.

  bool is_operator() const { return (roles & kOperatorOnly) != 0; }
  /// NOT_ALLOWED unless it holds one of these.
  Status require(Roles any_of) const;
};

enum class Pool {
  kReader,    ///< For a call that answers at once.
  kClerk,     ///< For one that waits for a sync. They run one at a time.
  kErrand,    ///< For one that may take minutes. Calls of one method run one at a time.
  kPassword,  ///< For one that hashes a password.
};

enum class Audit {
  kIfRefused,  ///< For a call that changes nothing.
  kAlways,     ///< It does not run unless that is on record first.
  kByHandler,  ///< For a login, whose actor is known only afterwards.
};

struct Rule {
  Roles roles = kOperatorOnly;  ///< The caller needs one of them.
  Pool pool = Pool::kReader;
  Audit audit = Audit::kAlways;
};

struct Method {
  using Message = google::protobuf::Message;
  using Handler = std::function<Status(const Actor&, const Message& request, Message& response)>;

  const google::protobuf::MethodDescriptor* descriptor = nullptr;
  Rule rule;
  Handler handler;
};

/// Filled before the admin address listens, and only read from then on.
///
/// The audit log gets each request, less its `bytes` fields and those whose names have "password",
/// "passphrase", "pin", "code", "token" or "secret" as a word. Put secrets nowhere else.
class MethodTable {
 public:
  /// `handler(actor, request)` gives a `Result` of the method's response. The request's type tells
  /// which method that is.
  template <class Request, class Handler>
  void add(Rule rule, Handler handler) {
    using Response =
        std::remove_cvref_t<decltype(*handler(Actor(), std::declval<const Request&>()))>;
    insert(*Request::descriptor(), *Response::descriptor(), rule,
           [handler = std::move(handler)](const Actor& actor, const Method::Message& request,
                                          Method::Message& response) -> Status {
             SMGATE_ASSIGN(static_cast<Response&>(response),
                           handler(actor, static_cast<const Request&>(request)));
             return {};
           });
  }

  /// For a member function of `(const Request&)` or of `(const Actor&, const Request&)`. `object`
  /// must outlive the listeners.
  template <class Object, class Class, class Signature>
  void add(Rule rule, Object& object, Signature Class::* member) {
    using Request = typename RequestOf<Signature>::Type;
    add<Request>(rule, [&object, member](const Actor& actor, const Request& request) {
      if constexpr (std::is_invocable_v<decltype(member), Object&, const Request&>) {
        return (object.*member)(request);
      } else {
        return (object.*member)(actor, request);
      }
    });
  }

  /// By "smgate.v1.Service/Method". Null if there is none.
  const Method* find(std::string_view path) const;
  const std::map<std::string, Method, std::less<>>& methods() const { return methods_; }

 private:
  /// The last parameter of a member function.
  template <class Signature>
  struct RequestOf;
  template <class Outcome, class... Parameters>
  struct RequestOf<Outcome(Parameters...)> {
    using Type = std::remove_cvref_t<
        std::tuple_element_t<sizeof...(Parameters) - 1, std::tuple<Parameters...>>>;
  };
  template <class Outcome, class... Parameters>
  struct RequestOf<Outcome(Parameters...) const> : RequestOf<Outcome(Parameters...)> {};

  /// Aborts unless exactly one method, not yet added, has this request and response.
  void insert(const google::protobuf::Descriptor& request,
              const google::protobuf::Descriptor& response, Rule rule, Method::Handler handler);

  std::map<std::string, Method, std::less<>> methods_;
};

}  // namespace smgate::gateway
