#pragma once

#include <memory>
#include <optional>

#include "gateway/admin/method_table.h"
#include "gateway/store/sealer.h"

namespace smgate::gateway {

struct Services;
class Vault;

/// One call, as gRPC or JSON has received it.
struct AdminCall {
  std::string token{};
  /// Set, if only to nothing, when the token came in a cookie, which any page can make a browser
  /// send.
  std::optional<std::string> csrf_token{};
  std::string source{};  ///< The caller's IP address.
  std::string tenant{};
  size_t request_bytes = 0;
  /// Decodes the request. It may be called from any thread until the call is answered.
  std::function<Status(Method::Message&)> read{};
};

/// Authenticates, authorises, audits and runs the calls of the method table. Thread-safe.
class AdminApi {
 public:
  using Response = std::shared_ptr<Method::Message>;

  /// Adds the rows for tenants, directories, accounts and the audit log. `key` is the deployment's.
  static Result<std::unique_ptr<AdminApi>> open(const Services& services, Vault& deployment,
                                                const DataKey& key, MethodTable& table);
  /// Closes it.
  virtual ~AdminApi() = default;

  virtual const MethodTable& table() const = 0;
  /// Does not block. `done` runs on any thread, perhaps this one.
  virtual void call(const Method& method, AdminCall call, Completion<Response> done) = 0;
  /// Whether the token is the operator's, or a session's. Does not block.
  virtual bool knows(const AdminCall& call) const = 0;
  /// For the one stream, which is the operator's alone. Does not block.
  virtual Status admit_operator(const std::string& action, const AdminCall& call) = 0;

  /// Fails once there is an account. Blocks.
  virtual Result<std::string> set_up_code() = 0;

  /// Asks long calls to stop.
  virtual void drain() = 0;
  /// Refuses every later call, and waits until the rest have been answered.
  virtual void close() = 0;
};

}  // namespace smgate::gateway
