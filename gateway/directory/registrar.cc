#include "gateway/directory/registrar.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/errors.h"
#include "envelope/header.h"
#include "gateway/directory/paging.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

constexpr std::chrono::seconds kDefaultInvitationLifetime = std::chrono::days(7);
constexpr size_t kCodeSize = 16;

Error device_exists(const Device& device) {
  return reason::kDeviceExists(
      envelope::to_string(device.address) +
      (device.revoked ? " was revoked" : " exists already, with its own keys and custody") +
      "; give the new device another name.");
}

bool is_as_specified(const Device& device, const v1::DeviceSpec& spec) {
  if (device.revoked) return false;
  return spec.custody() == v1::CUSTODY_GATEWAY
             ? device.gateway_custody
             : device.has_keys(spec.signing_key(), spec.encryption_key());
}

Result<KeyRing> ring_of(const engine::Engine& engine, ByteView bytes, const std::string& use) {
  const auto key = engine::PublicKey::from(bytes);
  if (key && engine.is_on_curve(*key)) return KeyRing{DeviceKey{.pair = {.public_key = *key}}};
  return reason::kBadKey("The " + use + " key is not 04 || x || y of a point on the SM2 curve.");
}

/// True if there was one.
bool withdraw_invitation(User& user, std::string_view device) {
  return std::erase_if(user.invitations, [&](const auto& one) { return one.device == device; }) > 0;
}

/// A copy of the user, to change and save.
Result<User> edit(const Tenant& tenant, std::string_view id) {
  SMGATE_ASSIGN(const UserRef user, tenant.directory().user(id));
  return *user;
}

}  // namespace

Status check_item_count(const Config& config, int count) {
  if (static_cast<uint64_t>(count) <= config.limits.max_batch_items) return {};
  return reason::kTooLarge("The request lists " + std::to_string(count) +
                           " items, and the limit is " +
                           std::to_string(config.limits.max_batch_items) + "; split it.");
}

Result<v1::PutUsersResponse> Registrar::put_users(const Caller& caller,
                                                  const v1::PutUsersRequest& request) const {
  SMGATE_TRY(check_item_count(context_.config, request.users_size()));
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();

  std::map<std::string, User> changed;
  const auto put = [&](const v1::UserSpec& spec) -> Result<v1::User> {
    if (!caller.may_manage(spec.id())) return not_covered();
    const auto staged = changed.find(spec.id());
    Result<User> user = staged == changed.end() ? edit(tenant, spec.id()) : staged->second;
    const bool is_new = !user;
    if (is_new) {
      SMGATE_TRY(envelope::check_name("user", spec.id(), context_.config.limits.max_name_bytes));
      user = User{random_id(), spec.id()};
    }
    SMGATE_ASSIGN(const bool grew, apply(tenant, spec, *user));
    if (is_new || grew) changed.insert_or_assign(spec.id(), *user);
    return user->to_proto();
  };

  v1::PutUsersResponse response;
  for (const v1::UserSpec& spec : request.users()) {
    if (Result<v1::User> user = put(spec)) {
      *response.add_results()->mutable_user() = *std::move(user);
    } else {
      *response.add_results()->mutable_error() = envelope::to_proto(user.error());
    }
  }
  std::vector<User> users;
  users.reserve(changed.size());
  for (auto& entry : changed) users.push_back(std::move(entry.second));
  SMGATE_TRY(tenant.directory().save(std::move(users)));
  return response;
}

Result<v1::LookUpUsersResponse> Registrar::look_up_users(
    const Caller& caller, const v1::LookUpUsersRequest& request) const {
  SMGATE_TRY(check_item_count(context_.config, request.ids_size()));
  v1::LookUpUsersResponse response;
  for (const std::string& id : request.ids()) {
    if (const Result<UserRef> user = caller.tenant->directory().user(id)) {
      *response.add_results()->mutable_user() = (*user)->to_proto();
    } else {
      *response.add_results()->mutable_error() = envelope::to_proto(user.error());
    }
  }
  return response;
}

Result<v1::ListUsersResponse> Registrar::list_users(const Caller& caller,
                                                    const v1::ListUsersRequest& request) const {
  SMGATE_ASSIGN(const Page page, page_of(request));
  v1::ListUsersResponse response;
  caller.tenant->directory().visit_after(page.after, [&](const User& user) {
    if (caller.may_manage(user.id)) *response.add_users() = user.to_proto();
    return static_cast<size_t>(response.users_size()) <= page.size;
  });
  response.set_next_page_token(
      end_page(page, *response.mutable_users(), [](const v1::User& user) { return user.id(); }));
  return response;
}

Result<v1::CreateInvitationResponse> Registrar::create_invitation(
    const Caller& caller, const v1::CreateInvitationRequest& request) const {
  const v1::Address& address = request.device();
  if (!caller.may_manage(address.user())) return not_covered();
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();
  SMGATE_ASSIGN(User user, edit(tenant, address.user()));
  SMGATE_TRY(check_room_for(user, address.device()));

  const Time now = context_.now();
  withdraw_invitation(user, address.device());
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
  *invitation.mutable_contact() = identity_.front()->contact;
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
  SMGATE_ASSIGN(User user, edit(tenant, address.user()));
  if (!withdraw_invitation(user, address.device())) SMGATE_TRY(tenant.directory().device(address));
  for (Device& device : user.devices) device.revoked |= device.address.device() == address.device();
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
  SMGATE_ASSIGN(User user, edit(tenant, hello.device().user()));
  SMGATE_TRY(add_device(tenant, spec, user));
  SMGATE_TRY(tenant.directory().save({std::move(user)}));
  return tenant.directory().device(hello.device());
}

Result<bool> Registrar::apply(const Tenant& tenant, const v1::UserSpec& spec, User& user) const {
  const size_t before = user.devices.size();
  for (const v1::DeviceSpec& wanted : spec.devices()) {
    if (!v1::Custody_IsValid(wanted.custody())) return reason::kBadRequest("Unknown custody.");
    if (wanted.custody() == v1::CUSTODY_GATEWAY &&
        !(wanted.signing_key().empty() && wanted.encryption_key().empty())) {
      return reason::kBadRequest("In gateway custody the gateway makes the keys; leave them out.");
    }
    const Device* existing = user.find_device(wanted.name());
    if (existing == nullptr || !is_as_specified(*existing, wanted)) {
      SMGATE_TRY(add_device(tenant, wanted, user));
    }
  }
  return user.devices.size() != before;
}

Status Registrar::add_device(const Tenant& tenant, const v1::DeviceSpec& spec, User& user) const {
  SMGATE_TRY(check_room_for(user, spec.name()));
  const engine::Engine& engine = context_.engine;
  Device device{random_id<MailboxId>(), envelope::make_address(user.id, spec.name()),
                spec.custody() == v1::CUSTODY_GATEWAY};
  if (!device.gateway_custody) {
    SMGATE_ASSIGN(device.signing_keys, ring_of(engine, spec.signing_key(), "signing"));
    SMGATE_ASSIGN(device.encryption_keys, ring_of(engine, spec.encryption_key(), "encryption"));
  } else if (tenant.settings().gateway_custody()) {
    device.signing_keys.push_back({.pair = engine.generate_key(), .held = true});
    device.encryption_keys.push_back({.pair = engine.generate_key(), .held = true});
  } else {
    return reason::kWrongCustody("Tenant \"" + tenant.name() +
                                 "\" was not created with gateway custody allowed.");
  }
  withdraw_invitation(user, spec.name());
  user.devices.push_back(std::move(device));
  return {};
}

Status Registrar::check_room_for(const User& user, const std::string& device) const {
  const Config::Limits& limits = context_.config.limits;
  SMGATE_TRY(envelope::check_name("device", device, limits.max_name_bytes));
  if (const Device* existing = user.find_device(device)) return device_exists(*existing);
  const auto active = std::ranges::count(user.devices, false, &Device::revoked);
  if (static_cast<uint64_t>(active) < limits.max_devices_per_user) return {};
  return reason::kTooManyDevices("User \"" + user.id + "\" has " + std::to_string(active) +
                                 " devices, which is the limit; revoke one first.");
}

engine::Digest Registrar::hash_code(ByteView code) const {
  // The epoch is in the hash so that a restore cannot bring a spent invitation back to life.
  ByteWriter input;
  input.field("smgate/store/invitation"sv).u64(context_.store.mail().epoch()).field(code);
  return context_.engine.digest(input.view());
}

}  // namespace smgate::gateway
