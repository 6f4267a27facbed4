#pragma once

#include <vector>

#include "sdk/cpp/directory.h"
#include "smgate/v1/admin.pb.h"

namespace smgate::sdk {

struct TokenOptions {
  std::vector<v1::Scope> scopes = {v1::SCOPE_DIRECTORY, v1::SCOPE_SUBMIT, v1::SCOPE_READ};
  std::vector<std::string> users{};  ///< Whom it may act for. None means all.
  std::chrono::seconds lifetime{};   ///< A year if zero.
};

/// Manages a deployment, with the credential that the gateway writes to `operator.json` in its data
/// folder. Thread-safe.
class Operator {
 public:
  explicit Operator(const v1::Credential& credential, ConnectionOptions options = {})
      : connection_(credential, std::move(options)) {}

  /// If the answer is lost, the retry finds the tenant there and gives TENANT_EXISTS.
  Result<v1::Tenant> create_tenant(const v1::Tenant& tenant) const;
  Result<std::vector<v1::Tenant>> list_tenants() const;
  /// Changes the settings that `changes` sets, and leaves the rest.
  Result<v1::Tenant> update_tenant(const v1::UpdateTenantRequest& changes) const;
  /// Removes its keys, users, tokens, mail and attachments for good. If the answer is lost, the
  /// retry finds it gone and gives UNKNOWN_TENANT.
  Status delete_tenant(const std::string& tenant) const;

  /// A credential for one of the tenant's backends. Its secret cannot be fetched again.
  Result<v1::CreateTokenResponse> create_token(const std::string& tenant,
                                               const TokenOptions& options = {}) const;
  Result<std::vector<v1::TokenInfo>> list_tokens(const std::string& tenant) const;
  Status revoke_token(const std::string& tenant, const std::string& id) const;

  Result<v1::GetStatsResponse> stats() const;

  /// Any unary method of the admin address but the directory's: the request's type tells which. It
  /// may take `time_allowed` more than a call usually may, and is made once, since it may not be
  /// idempotent.
  template <class Response>
  Result<Response> call(const google::protobuf::Message& request,
                        std::chrono::seconds time_allowed = {}) const {
    Response response;
    SMGATE_TRY(exchange(request, response, time_allowed));
    return response;
  }

  Directory directory(std::string tenant) const {
    return Directory(connection_, std::move(tenant));
  }

 private:
  Status exchange(const google::protobuf::Message& request, google::protobuf::Message& response,
                  std::chrono::seconds time_allowed) const;

  Connection connection_;
};

}  // namespace smgate::sdk
