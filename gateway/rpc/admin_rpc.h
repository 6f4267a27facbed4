#pragma once

#include "gateway/rpc/call.h"
#include "gateway/services.h"
#include "smgate/v1/admin.grpc.pb.h"

namespace smgate::gateway {

class AdminRpc final : public v1::AdminService::CallbackService {
 public:
  explicit AdminRpc(const Services& core) : core_(core) {}

  Unary* CreateTenant(Call* call, const v1::CreateTenantRequest* in,
                      v1::CreateTenantResponse* out) override {
    return run(call, core_.clerks, &Administration::create_tenant, in, out);
  }

  Unary* ListTenants(Call* call, const v1::ListTenantsRequest* in,
                     v1::ListTenantsResponse* out) override {
    return run(call, core_.readers, &Administration::list_tenants, in, out);
  }

  Unary* UpdateTenant(Call* call, const v1::UpdateTenantRequest* in,
                      v1::UpdateTenantResponse* out) override {
    return run(call, core_.clerks, &Administration::update_tenant, in, out);
  }

  Unary* DeleteTenant(Call* call, const v1::DeleteTenantRequest* in,
                      v1::DeleteTenantResponse* out) override {
    return run(call, core_.backroom, &Administration::delete_tenant, in, out);
  }

  Unary* CreateToken(Call* call, const v1::CreateTokenRequest* in,
                     v1::CreateTokenResponse* out) override {
    return run(call, core_.clerks, &Administration::create_token, in, out);
  }

  Unary* ListTokens(Call* call, const v1::ListTokensRequest* in,
                    v1::ListTokensResponse* out) override {
    return run(call, core_.readers, &Administration::list_tokens, in, out);
  }

  Unary* RevokeToken(Call* call, const v1::RevokeTokenRequest* in,
                     v1::RevokeTokenResponse* out) override {
    return run(call, core_.clerks, &Administration::revoke_token, in, out);
  }

  Unary* GetStats(Call* call, const v1::GetStatsRequest* in, v1::GetStatsResponse* out) override {
    return run(call, core_.readers, &Administration::get_stats, in, out);
  }

 private:
  template <class Method, class Request, class Response>
  Unary* run(Call* call, BlockingPool& pool, Method method, const Request* in, Response* out) {
    return answer(call, core_.access.authenticate_operator(token_of(*call)), pool, out,
                  [this, method, in](const Caller& /*caller*/) {
                    return std::invoke(method, core_.administration, *in);
                  });
  }

  Services core_;
};

}  // namespace smgate::gateway
