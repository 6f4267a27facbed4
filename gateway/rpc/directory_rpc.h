#pragma once

#include "gateway/rpc/stream_reactor.h"
#include "gateway/services.h"
#include "smgate/v1/directory.grpc.pb.h"

namespace smgate::gateway {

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

}  // namespace smgate::gateway
