// The registrar's calls that add users and devices.

#include "envelope/header.h"
#include "formats/keys.h"
#include "gateway/directory/registrar.h"
#include "gateway/directory/response_room.h"

namespace smgate::gateway {
namespace {

constexpr int kMaxImportedUsers = 100'000;

Result<KeyRing> ring_of(const engine::Engine& engine, ByteView bytes, const std::string& use) {
  const Result<engine::PublicKey> key = formats::read_public_key(engine, bytes);
  if (!key) return reason::kBadKey("The " + use + " key: " + key.error().message);
  return KeyRing{DeviceKey{.pair = {.public_key = *key}}};
}

/// A device that has rotated its keys is still the one that was registered with the old.
bool is_same_device(const Device& existing, const Device& wanted) {
  if (existing.revoked || existing.gateway_custody != wanted.gateway_custody) return false;
  return existing.gateway_custody ||
         std::ranges::any_of(existing.signing_keys, [&](const DeviceKey& key) {
           return existing.had_keys(key.version, wanted.signing_keys.current().pair.public_key,
                                    wanted.encryption_keys.current().pair.public_key);
         });
}

/// `created` users are about to be stored as well.
Status check_user_quota(const Config& config, const Directory& directory, const std::string& id,
                        size_t created) {
  const uint64_t limit = config.limits.max_users;
  if (directory.user_count() + created < limit || directory.user(id)) return {};
  return reason::kQuotaExceeded("The tenant has reached its limit of " + std::to_string(limit) +
                                " users; the operator can raise limits.max_users.");
}

Result<std::vector<Device>> devices_for(const Context& context, const Caller& caller,
                                        const v1::UserSpec& spec, bool dry_run) {
  if (!caller.may_manage(spec.id())) return not_covered();
  const uint64_t limit = context.config.limits.max_devices_per_user;
  if (static_cast<uint64_t>(spec.devices_size()) > limit) {
    return reason::kTooManyDevices("A user may have " + std::to_string(limit) + " devices.");
  }
  SMGATE_TRY(check_user_quota(context.config, caller.tenant->directory(), spec.id(), 0));
  std::vector<Device> devices;
  for (const v1::DeviceSpec& wanted : spec.devices()) {
    SMGATE_ASSIGN(Device device, device_for(context.engine, spec.id(), wanted));
    // A device's name is never freed, so one that exists now will not need these keys later.
    if (device.gateway_custody && !dry_run && !caller.tenant->directory().device(device.address)) {
      device.signing_keys.back().pair = context.engine.generate_key();
      device.encryption_keys.back().pair = context.engine.generate_key();
    }
    devices.push_back(std::move(device));
  }
  return devices;
}

v1::User only_id(const std::string& id) {
  v1::User user;
  user.set_id(id);
  return user;
}

}  // namespace

Result<Device> device_for(const engine::Engine& engine, const std::string& user,
                          const v1::DeviceSpec& spec) {
  if (!v1::Custody_IsValid(spec.custody())) return reason::kBadRequest("Unknown custody.");
  Device device{random_id<MailboxId>(), envelope::make_address(user, spec.name()),
                spec.custody() == v1::CUSTODY_GATEWAY};
  if (!device.gateway_custody) {
    SMGATE_ASSIGN(device.signing_keys, ring_of(engine, spec.signing_key(), "signing"));
    SMGATE_ASSIGN(device.encryption_keys, ring_of(engine, spec.encryption_key(), "encryption"));
  } else if (spec.signing_key().empty() && spec.encryption_key().empty()) {
    device.signing_keys = device.encryption_keys = {DeviceKey{.held = true}};
  } else {
    return reason::kBadRequest("In gateway custody the gateway makes the keys; leave them out.");
  }
  return device;
}

Result<v1::PutUsersResponse> Registrar::put_users(const Caller& caller,
                                                  const v1::PutUsersRequest& request) const {
  const bool is_import = request.all_or_nothing() || request.dry_run();
  if (!is_import) SMGATE_TRY(check_item_count(context_.config, request.users_size()));
  if (request.users_size() > kMaxImportedUsers) {
    return reason::kTooLarge("A request may list 100,000 users; split it.");
  }
  // Keys are read and made before the turn, which the tenant's mail waits for.
  std::vector<Result<std::vector<Device>>> wanted;
  for (const v1::UserSpec& spec : request.users()) {
    wanted.push_back(devices_for(context_, caller, spec, request.dry_run()));
  }

  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = request.dry_run() ? nullptr : tenant.turns().wait();
  std::map<std::string, User> changed;
  size_t created = 0;
  const auto put = [&](const std::string& id,
                       Result<std::vector<Device>> devices) -> Result<v1::User> {
    SMGATE_TRY(devices);
    const auto staged = changed.find(id);
    Result<User> user = staged == changed.end() ? copy_or_create(tenant, id) : staged->second;
    SMGATE_TRY(user);
    const bool is_new = staged == changed.end() && user->revision == 0;
    if (is_new) SMGATE_TRY(check_user_quota(context_.config, tenant.directory(), id, created));
    bool differs = std::exchange(user->deleted, false) || user->revision == 0;
    for (Device& device : *devices) {
      const Device* existing = user->find_device(device.address.device());
      if (existing != nullptr && is_same_device(*existing, device)) continue;
      SMGATE_TRY(add_device(tenant, std::move(device), *user));
      differs = true;
    }
    v1::User outcome = is_import ? only_id(id) : user->to_proto();
    if (is_new) ++created;
    if (differs) changed.insert_or_assign(id, *std::move(user));
    return outcome;
  };

  v1::PutUsersResponse response;
  ResponseRoom room(request.users_size());
  bool failed = false;
  auto devices = wanted.begin();
  for (const v1::UserSpec& spec : request.users()) {
    v1::UserResult& result = *response.add_results();
    if (Result<v1::User> user = put(spec.id(), std::move(*devices++)); !user) {
      *result.mutable_error() = room.error(user.error());
      failed = true;
    } else {
      room.report(*std::move(user), *result.mutable_user());
    }
  }
  if (failed && request.all_or_nothing()) {
    const Error aborted = reason::kAbortedWithBatch("Another user failed, so none was stored.");
    for (v1::UserResult& result : *response.mutable_results()) {
      if (result.has_user()) *result.mutable_error() = room.repeated_error(aborted);
    }
  } else if (!request.dry_run()) {
    SMGATE_TRY(tenant.directory().save(values_of(std::move(changed))));
  }
  return response;
}

Result<User> Registrar::copy_or_create(const Tenant& tenant, const std::string& id) const {
  if (const Result<UserRef> user = tenant.directory().user(id)) return **user;
  SMGATE_TRY(envelope::check_name("user", id, context_.config.limits.max_name_bytes));
  return User{random_id(), id};
}

Status Registrar::add_device(const Tenant& tenant, Device device, User& user) const {
  SMGATE_TRY(check_room_for(user, device.address.device()));
  if (device.gateway_custody) SMGATE_TRY(tenant.require_gateway_custody());
  user.withdraw_invitation(device.address.device());
  user.devices.push_back(std::move(device));
  return {};
}

Status Registrar::check_room_for(const User& user, const std::string& device) const {
  const Config::Limits& limits = context_.config.limits;
  SMGATE_TRY(envelope::check_name("device", device, limits.max_name_bytes));
  if (const Device* existing = user.find_device(device)) {
    return reason::kDeviceExists(
        envelope::to_string(existing->address) +
        (existing->revoked ? " was revoked" : " exists already, with its own keys and custody") +
        "; give the new device another name.");
  }
  const auto active = std::ranges::count(user.devices, false, &Device::revoked);
  if (static_cast<uint64_t>(active) < limits.max_devices_per_user)
    return user.check_room_for_keys();
  return reason::kTooManyDevices("User \"" + user.id + "\" has " + std::to_string(active) +
                                 " devices, which is the limit; revoke one first.");
}

}  // namespace smgate::gateway
