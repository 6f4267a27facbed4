#include "sdk/cpp/operator.h"

#include <google/protobuf/descriptor.h>

#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/link.h"

namespace smgate::sdk {

using envelope::check_name;
using internal::Caller;

Result<v1::Tenant> Operator::create_tenant(const v1::Tenant& tenant) const {
  SMGATE_TRY(check_name("tenant", tenant.name()));
  v1::CreateTenantRequest request;
  *request.mutable_tenant() = tenant;
  SMGATE_ASSIGN(
      const auto response,
      Caller(connection_).call<v1::CreateTenantResponse>("AdminService/CreateTenant", request));
  return response.tenant();
}

Result<std::vector<v1::Tenant>> Operator::list_tenants() const {
  return Caller(connection_)
      .list("AdminService/ListTenants", v1::ListTenantsRequest(),
            &v1::ListTenantsResponse::tenants);
}

Result<v1::Tenant> Operator::update_tenant(const v1::UpdateTenantRequest& changes) const {
  SMGATE_TRY(check_name("tenant", changes.name()));
  SMGATE_ASSIGN(
      const auto response,
      Caller(connection_).call<v1::UpdateTenantResponse>("AdminService/UpdateTenant", changes));
  return response.tenant();
}

Status Operator::delete_tenant(const std::string& tenant) const {
  SMGATE_TRY(check_name("tenant", tenant));
  v1::DeleteTenantRequest request;
  request.set_name(tenant);
  SMGATE_TRY(
      Caller(connection_).call<v1::DeleteTenantResponse>("AdminService/DeleteTenant", request));
  return {};
}

Result<v1::CreateTokenResponse> Operator::create_token(const std::string& tenant,
                                                       const TokenOptions& options) const {
  SMGATE_TRY(check_name("tenant", tenant));
  v1::CreateTokenRequest request;
  request.set_tenant(tenant);
  for (const v1::Scope scope : options.scopes) request.add_scopes(scope);
  for (const std::string& user : options.users) {
    SMGATE_TRY(check_name("user", user));
    request.add_users(user);
  }
  request.set_lifetime_seconds(internal::to_proto(options.lifetime));
  return Caller(connection_).call<v1::CreateTokenResponse>("AdminService/CreateToken", request);
}

Result<std::vector<v1::TokenInfo>> Operator::list_tokens(const std::string& tenant) const {
  SMGATE_TRY(check_name("tenant", tenant));
  v1::ListTokensRequest request;
  request.set_tenant(tenant);
  return Caller(connection_)
      .list("AdminService/ListTokens", request, &v1::ListTokensResponse::tokens);
}

Status Operator::revoke_token(const std::string& tenant, const std::string& id) const {
  SMGATE_TRY(check_name("tenant", tenant));
  SMGATE_TRY(check_name("token", id));
  v1::RevokeTokenRequest request;
  request.set_tenant(tenant);
  request.set_id(id);
  SMGATE_TRY(
      Caller(connection_).call<v1::RevokeTokenResponse>("AdminService/RevokeToken", request));
  return {};
}

Result<v1::GetStatsResponse> Operator::stats() const {
  return Caller(connection_)
      .call<v1::GetStatsResponse>("AdminService/GetStats", v1::GetStatsRequest());
}

Status Operator::exchange(const google::protobuf::Message& request,
                          google::protobuf::Message& response,
                          std::chrono::seconds time_allowed) const {
  const size_t as_for_bytes =
      static_cast<size_t>(time_allowed.count()) * internal::kSlowestBytesPerSecond;
  const google::protobuf::FileDescriptor& file = *request.GetDescriptor()->file();
  for (int i = 0; i < file.service_count(); ++i) {
    const google::protobuf::ServiceDescriptor& service = *file.service(i);
    for (int j = 0; j < service.method_count(); ++j) {
      if (service.method(j)->input_type() != request.GetDescriptor()) continue;
      return Caller(connection_)
          .call_once(service.name() + "/" + service.method(j)->name(), request, response,
                     as_for_bytes);
    }
  }
  return reason::kUnknownMethod("No method takes a " + request.GetTypeName() + ".");
}

}  // namespace smgate::sdk
