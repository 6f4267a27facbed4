#include "gateway/directory/registrar.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "base/search.h"
#include "envelope/header.h"
#include "gateway/directory/paging.h"
#include "gateway/directory/response_room.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

constexpr std::chrono::seconds kDefaultInvitationLifetime = std::chrono::days(7);
constexpr size_t kCodeSize = 16;

}  // namespace

Result<User> copy_of_user(const Tenant& tenant, std::string_view id) {
  SMGATE_ASSIGN(const UserRef user, tenant.directory().living_user(id));
  return *user;
}

Result<v1::LookUpUsersResponse> Registrar::look_up_users(
    const Caller& caller, const v1::LookUpUsersRequest& request) const {
  SMGATE_TRY(check_item_count(context_.config, request.ids_size()));
  v1::LookUpUsersResponse response;
  ResponseRoom room(request.ids_size());
  for (const std::string& id : request.ids()) {
    v1::UserResult& result = *response.add_results();
    if (const Result<UserRef> user = caller.tenant->directory().user(id); !user) {
      *result.mutable_error() = room.error(user.error());
    } else if (v1::User found = (*user)->to_proto(); room.admits(found)) {
      *result.mutable_user() = std::move(found);
    } else {
      *result.mutable_error() = room.overflow();
    }
  }
  return response;
}

Result<v1::ListUsersResponse> Registrar::list_users(const Caller& caller,
                                                    const v1::ListUsersRequest& request) const {
  SMGATE_ASSIGN(Page page, page_of(request));
  v1::ListUsersResponse response;
  const Time now = context_.now();
  const auto is_sought = [&](const Device& device) {
    return mentions(device.address.device(), request.search());
  };
  caller.tenant->directory().visit_after(page.after, [&](const User& user) {
    if (user.deleted || !caller.may_manage(user.id)) return true;
    if (!mentions(user.id, request.search()) && std::ranges::none_of(user.devices, is_sought)) {
      return true;
    }
    if (!page.add(user.to_proto(), *response.mutable_users())) return false;
    for (const PendingInvitation& pending : user.invitations) {
      if (pending.expires_at <= now) continue;
      v1::OpenInvitation& invitation = *response.add_invitations();
      invitation.mutable_device()->set_user(user.id);
      invitation.mutable_device()->set_device(pending.device);
      invitation.set_expires_at_ms(to_unix_ms(pending.expires_at));
      page.bytes += invitation.ByteSizeLong();
    }
    return true;
  });
  if (page.is_full) response.set_next_page_token(to_hex(response.users().rbegin()->id()));
  return response;
}

Result<v1::CreateInvitationResponse> Registrar::create_invitation(
    const Caller& caller, const v1::CreateInvitationRequest& request) const {
  const v1::Address& address = request.device();
  if (!caller.may_manage(address.user())) return not_covered();
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();
  SMGATE_ASSIGN(User user, copy_of_user(tenant, address.user()));
  SMGATE_TRY(check_room_for(user, address.device()));

  const Time now = context_.now();
  user.withdraw_invitation(address.device());
  std::erase_if(user.invitations, [&](const auto& one) { return one.expires_at <= now; });
  if (user.invitations.size() >= context_.config.limits.max_devices_per_user) {
    return reason::kTooManyDevices("The user has too many unused invitations; revoke some.");
  }
  const std::chrono::seconds lifetime(request.lifetime_seconds());
  const Time expires_at = now + (lifetime == 0s ? kDefaultInvitationLifetime : lifetime);
  const Bytes code = random_bytes(kCodeSize);
  user.invitations.push_back({address.device(), hash_code(code), expires_at});
  SMGATE_TRY(tenant.directory().save({std::move(user)}));

  v1::CreateInvitationResponse response;
  v1::Invitation& invitation = *response.mutable_invitation();
  *invitation.mutable_contact() = identity_.contact(/*spread=*/true);
  invitation.set_tenant(tenant.name());
  *invitation.mutable_device() = address;
  invitation.set_code(code);
  invitation.set_expires_at_ms(to_unix_ms(expires_at));
  return response;
}

Result<v1::RevokeDeviceResponse> Registrar::revoke_device(
    const Caller& caller, const v1::RevokeDeviceRequest& request) const {
  const v1::Address& address = request.device();
  if (!caller.may_manage(address.user())) return not_covered();
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();
  SMGATE_ASSIGN(const UserRef before, tenant.directory().user(address.user()));
  User user = *before;
  if (!user.withdraw_invitation(address.device())) SMGATE_TRY(tenant.directory().device(address));
  if (const Result<Device*> device = user.active_device(address.device())) {
    if ((*device)->archive) SMGATE_TRY(caller.require_all_users());
    (*device)->revoked = true;
    (*device)->archive = false;
  }
  SMGATE_TRY(tenant.directory().save({std::move(user)}));
  tenant.announce_revocation();
  return v1::RevokeDeviceResponse();
}

bool Registrar::is_invited(const Tenant& tenant, const v1::Address& device, ByteView code) const {
  const engine::Digest hash = hash_code(code);
  const Result<UserRef> user = tenant.directory().user(device.user());
  return user && std::ranges::any_of((*user)->invitations, [&](const PendingInvitation& one) {
           return one.device == device.device() && context_.now() < one.expires_at &&
                  equal_in_constant_time(one.code_hash, hash);
         });
}

Result<DeviceRef> Registrar::enrol(Tenant& tenant, const v1::Hello& hello, ByteView code) const {
  const Turns::Turn turn = tenant.turns().wait();
  if (!is_invited(tenant, hello.device(), code)) {
    return reason::kLoginFailed("The invitation has just been used.");
  }
  v1::DeviceSpec spec;
  spec.set_name(hello.device().device());
  spec.set_signing_key(hello.signing_key());
  spec.set_encryption_key(hello.encryption_key());
  SMGATE_ASSIGN(User user, copy_of_user(tenant, hello.device().user()));
  if (user.suspended) return suspended(user.id);
  SMGATE_ASSIGN(Device device, device_for(context_.engine, user.id, spec));
  SMGATE_TRY(add_device(tenant, std::move(device), user));
  SMGATE_TRY(tenant.directory().save({std::move(user)}));
  return tenant.directory().device(hello.device());
}

engine::Digest Registrar::hash_code(ByteView code) const {
  // The epoch is in the hash so that a restore cannot bring a spent invitation back to life.
  ByteWriter input;
  input.field("smgate/store/invitation"sv).u64(context_.store.mail().epoch()).field(code);
  return context_.engine.digest(input.view());
}

}  // namespace smgate::gateway
