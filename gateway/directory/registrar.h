#pragma once

#include "gateway/directory/access.h"

namespace smgate::gateway {

/// The rules for adding to and reading a tenant's directory. The caller's scope has been checked;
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

  /// Whether `code` is the device's invitation, unused and unexpired. Does not block.
  bool is_invited(const Tenant& tenant, const v1::Address& device, ByteView code) const;
  /// Spends the invitation on a device with the hello's keys.
  Result<DeviceRef> enrol(Tenant& tenant, const v1::Hello& hello, ByteView code) const;

 private:
  /// Whether the user changed.
  Result<bool> apply(const Tenant& tenant, const v1::UserSpec& spec, User& user) const;
  Status add_device(const Tenant& tenant, const v1::DeviceSpec& spec, User& user) const;
  Status check_room_for(const User& user, const std::string& device) const;
  engine::Digest hash_code(ByteView code) const;

  const Context& context_;
  const Identity& identity_;
};

/// TOO_LARGE if a request lists more than the limit.
Status check_item_count(const Config& config, int count);

}  // namespace smgate::gateway
