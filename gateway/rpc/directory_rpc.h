#pragma once

#include "gateway/rpc/stream_reactor.h"
#include "gateway/services.h"
#include "smgate/v1/directory.grpc.pb.h"

namespace smgate::gateway {

/// CallbackService, but for a watch that carries bytes.
using WithRawWatch = v1::DirectoryService::WithRawCallbackMethod_WatchDirectory<
    v1::DirectoryService::CallbackService>;

class DirectoryRpc final : public WithRawWatch {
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

  Unary* RotateKeys(Call* call, const v1::RotateKeysRequest* in,
                    v1::RotateKeysResponse* out) override {
    return run(call, anyone(*call), core_.clerks, &Registrar::rotate_keys, in, out);
  }

  Unary* SuspendUsers(Call* call, const v1::SuspendUsersRequest* in,
                      v1::SuspendUsersResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::suspend_users, in, out);
  }

  Unary* ResumeUsers(Call* call, const v1::ResumeUsersRequest* in,
                     v1::ResumeUsersResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::resume_users, in, out);
  }

  Unary* DeleteUsers(Call* call, const v1::DeleteUsersRequest* in,
                     v1::DeleteUsersResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::delete_users, in, out);
  }

  Unary* SetArchive(Call* call, const v1::SetArchiveRequest* in,
                    v1::SetArchiveResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::set_archive, in, out);
  }

  Unary* LookUpArchives(Call* call, const v1::LookUpArchivesRequest* in,
                        v1::LookUpArchivesResponse* out) override {
    return run(call, anyone(*call), core_.readers, &Registrar::look_up_archives, in, out);
  }

  Unary* PutGroups(Call* call, const v1::PutGroupsRequest* in,
                   v1::PutGroupsResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::put_groups, in, out);
  }

  Unary* ChangeMembers(Call* call, const v1::ChangeMembersRequest* in,
                       v1::ChangeMembersResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::change_members, in, out);
  }

  Unary* DeleteGroups(Call* call, const v1::DeleteGroupsRequest* in,
                      v1::DeleteGroupsResponse* out) override {
    return run(call, manager(*call), core_.clerks, &Registrar::delete_groups, in, out);
  }

  Unary* LookUpGroups(Call* call, const v1::LookUpGroupsRequest* in,
                      v1::LookUpGroupsResponse* out) override {
    return run(call, anyone(*call), core_.readers, &Registrar::look_up_groups, in, out);
  }

  Unary* ListGroups(Call* call, const v1::ListGroupsRequest* in,
                    v1::ListGroupsResponse* out) override {
    return run(call, anyone(*call), core_.readers, &Registrar::list_groups, in, out);
  }

  RawWriter* WatchDirectory(Call* call, const grpc::ByteBuffer* in) override {
    using Request = v1::WatchDirectoryRequest;
    return WatchReactor<Request, v1::WatchDirectoryResponse>::serve(
        call, *in, [&](const auto& outlet) -> Result<InletPtr<Request>> {
          SMGATE_ASSIGN(Caller caller, manager(*call));
          return core_.relay.watch_directory(std::move(caller), outlet);
        });
  }

 private:
  Result<Caller> anyone(const Call& call) const {
    if (!for_operator_) return core_.access.authenticate(token_of(call));
    SMGATE_TRY(core_.access.authenticate_operator(token_of(call)));
    SMGATE_ASSIGN(TenantRef tenant, core_.tenants.fetch(metadata_of(call, "smgate-tenant-bin")));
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
