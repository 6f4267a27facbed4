#pragma once

#include "gateway/directory/access.h"

namespace smgate::gateway {

/// The rules of AdminService. The caller's role has been checked. Thread-safe. Calls that change
/// anything block.
class Administration {
 public:
  Administration(const Context& context, const Identity& identity, Tenants& tenants,
                 const Access& access)
      : context_(context), identity_(identity), tenants_(tenants), access_(access) {}

  Result<v1::CreateTenantResponse> create_tenant(const v1::CreateTenantRequest& request) const;
  Result<v1::ListTenantsResponse> list_tenants(const v1::ListTenantsRequest& request) const;
  Result<v1::GetTenantResponse> get_tenant(const v1::GetTenantRequest& request) const;
  Result<v1::UpdateTenantResponse> update_tenant(const v1::UpdateTenantRequest& request) const;
  Result<v1::DeleteTenantResponse> delete_tenant(const v1::DeleteTenantRequest& request) const;
  Result<v1::CreateTokenResponse> create_token(const v1::CreateTokenRequest& request) const;
  Result<v1::ListTokensResponse> list_tokens(const v1::ListTokensRequest& request) const;
  Result<v1::RevokeTokenResponse> revoke_token(const v1::RevokeTokenRequest& request) const;
  Result<v1::GetStatsResponse> get_stats(const v1::GetStatsRequest& request) const;

 private:
  const Context& context_;
  const Identity& identity_;
  Tenants& tenants_;
  const Access& access_;
};

}  // namespace smgate::gateway
