#pragma once

// The API's services. They find out who is calling, check the scope, and hand the call to the core.

#include "gateway/rpc/stream_reactor.h"
#include "gateway/services.h"
#include "smgate/v1/admin.grpc.pb.h"
#include "smgate/v1/directory.grpc.pb.h"
#include "smgate/v1/login.grpc.pb.h"
#include "smgate/v1/relay.grpc.pb.h"

namespace smgate::gateway {

using Unary = grpc::ServerUnaryReactor;

inline Result<Caller> with_scope(Result<Caller> caller, v1::Scope scope) {
  if (caller) SMGATE_TRY(caller->require(scope));
  return caller;
}

class LoginRpc final
    : public v1::LoginService::WithRawCallbackMethod_Login<v1::LoginService::Service> {
 public:
  explicit LoginRpc(const Services& core) : core_(core) {}

  RawReactor* Login(Call* call) override {
    return StreamReactor<v1::LoginRequest, v1::LoginResponse>::serve(
        call, [this](auto outlet) { return core_.logins.open(std::move(outlet)); });
  }

 private:
  Services core_;
};

class RelayRpc final
    : public v1::RelayService::WithRawCallbackMethod_Submit<
          v1::RelayService::WithRawCallbackMethod_Subscribe<
              v1::RelayService::WithCallbackMethod_GetLimits<v1::RelayService::Service>>> {
 public:
  explicit RelayRpc(const Services& core) : core_(core) {}

  RawReactor* Submit(Call* call) override { return stream(call, v1::SCOPE_SUBMIT, &Relay::submit); }

  RawReactor* Subscribe(Call* call) override {
    return stream(call, v1::SCOPE_READ, &Relay::subscribe);
  }

  Unary* GetLimits(Call* call, const v1::GetLimitsRequest* /*in*/,
                   v1::GetLimitsResponse* out) override {
    return answer(call, core_.access.authenticate(token_of(*call)), core_.readers, out,
                  [this](const Caller& /*caller*/) {
                    v1::GetLimitsResponse response;
                    *response.mutable_limits() = core_.relay.limits();
                    return response;
                  });
  }

 private:
  template <class Request, class Response>
  RawReactor* stream(Call* call, v1::Scope scope,
                     InletPtr<Request> (Relay::*open)(Caller, OutletPtr<Response>)) {
    return StreamReactor<Request, Response>::serve(
        call, [&](OutletPtr<Response> outlet) -> Result<InletPtr<Request>> {
          SMGATE_ASSIGN(Caller caller,
                        with_scope(core_.access.authenticate(token_of(*call)), scope));
          return std::invoke(open, core_.relay, std::move(caller), std::move(outlet));
        });
  }

  Services core_;
};

class DirectoryRpc final : public v1::DirectoryService::CallbackService {
 public:
  DirectoryRpc(const Services& core, bool for_operator)
      : core_(core), for_operator_(for_operator) {}

  Unary* PutUsers(Call* call, const v1::PutUsersRequest* in, v1::PutUsersResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::put_users, in, out);
  }

  Unary* LookUpUsers(Call* call, const v1::LookUpUsersRequest* in,
                     v1::LookUpUsersResponse* out) override {
    return run(call, anyone(*call), core_.readers, &Registrar::look_up_users, in, out);
  }

  Unary* ListUsers(Call* call, const v1::ListUsersRequest* in,
                   v1::ListUsersResponse* out) override {
    return run(call, manager(*call), core_.readers, &Registrar::list_users, in, out);
  }

  Unary* CreateInvitation(Call* call, const v1::CreateInvitationRequest* in,
                          v1::CreateInvitationResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::create_invitation, in, out);
  }

  Unary* RevokeDevice(Call* call, const v1::RevokeDeviceRequest* in,
                      v1::RevokeDeviceResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::revoke_device, in, out);
  }

 private:
  Result<Caller> anyone(const Call& call) const {
    if (!for_operator_) return core_.access.authenticate(token_of(call));
    SMGATE_TRY(core_.access.authenticate_operator(token_of(call)));
    SMGATE_ASSIGN(TenantRef tenant, core_.tenants.find(metadata_of(call, "smgate-tenant-bin")));
    return Caller{std::move(tenant)};
  }

  Result<Caller> manager(const Call& call) const {
    return with_scope(anyone(call), v1::SCOPE_DIRECTORY);
  }

  template <class Method, class Request, class Response>
  Unary* run(Call* call, const Result<Caller>& caller, BlockingPool& pool, Method method,
             const Request* in, Response* out) {
    return answer(call, caller, pool, out, [this, method, in](const Caller& who) {
      return std::invoke(method, core_.registrar, who, *in);
    });
  }

  Services core_;
  bool for_operator_;
};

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
