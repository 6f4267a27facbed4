#pragma once

#include "gateway/directory/access.h"
#include "gateway/refusals.h"

namespace smgate::gateway {

/// The rules for changing and reading a tenant's directory. The caller's scope has been checked;
/// which users it covers is checked here. Thread-safe. Calls that change anything block.
class Registrar {
 public:
  Registrar(const Context& context, const Identity& identity)
      : context_(context), identity_(identity) {}

  Result<v1::PutUsersResponse> put_users(const Caller&, const v1::PutUsersRequest&) const;
  Result<v1::LookUpUsersResponse> look_up_users(const Caller&, const v1::LookUpUsersRequest&) const;
  Result<v1::ListUsersResponse> list_users(const Caller&, const v1::ListUsersRequest&) const;
  Result<v1::CreateInvitationResponse> create_invitation(const Caller&,
                                                         const v1::CreateInvitationRequest&) const;
  Result<v1::RevokeDeviceResponse> revoke_device(const Caller&,
                                                 const v1::RevokeDeviceRequest&) const;
  /// Checks the scope itself, since a device needs none to rotate its own keys.
  Result<v1::RotateKeysResponse> rotate_keys(const Caller&, const v1::RotateKeysRequest&) const;

  Result<v1::SuspendUsersResponse> suspend_users(const Caller&,
                                                 const v1::SuspendUsersRequest&) const;
  Result<v1::ResumeUsersResponse> resume_users(const Caller&, const v1::ResumeUsersRequest&) const;
  Result<v1::DeleteUsersResponse> delete_users(const Caller&, const v1::DeleteUsersRequest&) const;
  Result<v1::SetArchiveResponse> set_archive(const Caller&, const v1::SetArchiveRequest&) const;
  Result<v1::LookUpArchivesResponse> look_up_archives(const Caller&,
                                                      const v1::LookUpArchivesRequest&) const;

  Result<v1::PutGroupsResponse> put_groups(const Caller&, const v1::PutGroupsRequest&) const;
  Result<v1::ChangeMembersResponse> change_members(const Caller&,
                                                   const v1::ChangeMembersRequest&) const;
  Result<v1::DeleteGroupsResponse> delete_groups(const Caller&,
                                                 const v1::DeleteGroupsRequest&) const;
  Result<v1::LookUpGroupsResponse> look_up_groups(const Caller&,
                                                  const v1::LookUpGroupsRequest&) const;
  Result<v1::ListGroupsResponse> list_groups(const Caller&, const v1::ListGroupsRequest&) const;

  /// Whether `code` is the device's invitation, unused and unexpired. Does not block.
  bool is_invited(const Tenant& tenant, const v1::Address& device, ByteView code) const;
  /// Spends the invitation on a device with the hello's keys.
  Result<DeviceRef> enrol(Tenant& tenant, const v1::Hello& hello, ByteView code) const;

 private:
  Result<User> copy_or_create(const Tenant& tenant, const std::string& id) const;
  Status add_device(const Tenant& tenant, Device device, User& user) const;
  Status check_room_for(const User& user, const std::string& device) const;
  engine::Digest hash_code(ByteView code) const;

  const Context& context_;
  const Identity& identity_;
};

/// A user that has not been deleted, to change and save.
Result<User> copy_of_user(const Tenant& tenant, std::string_view id);

/// A new device. In gateway custody its keys are blank, for the caller to make.
Result<Device> device_for(const engine::Engine& engine, const std::string& user,
                          const v1::DeviceSpec& spec);

v1::Group describe(const Group& group);

template <class Value>
std::vector<Value> values_of(std::map<std::string, Value> map) {
  std::vector<Value> values;
  values.reserve(map.size());
  for (auto& entry : map) values.push_back(std::move(entry.second));
  return values;
}

}  // namespace smgate::gateway
