#include "sdk/cpp/internal/audience.h"

#include "envelope/header.h"
#include "sdk/cpp/internal/listing.h"

namespace smgate::sdk::internal {
namespace {

/// Adds the user's devices that are in use and that `wanted` picks.
Status add_devices(Recipients& recipients, const v1::User& user,
                   const std::function<bool(const v1::Address&)>& wanted) {
  for (const v1::Device& device : user.devices()) {
    const v1::Address address = envelope::make_address(user.id(), device.name());
    if (device.revoked() || !wanted(address)) continue;
    const auto& keys = device.encryption_keys();
    const auto key = keys.empty() ? std::nullopt : engine::PublicKey::from(keys.rbegin()->key());
    if (!key) return reason::kBadKey(envelope::to_string(address) + " has no encryption key.");
    recipients.push_back({address, keys.rbegin()->version(), *key});
  }
  return {};
}

Error no_devices(const Target& target) {
  if (!target.only_device.empty()) {
    return reason::kUnknownDevice(target.user + " has no device " + target.only_device +
                                  " in use.");
  }
  return reason::kNoDevices(target.group.empty()
                                ? target.user + " has no device; one has to enrol first."
                                : "Nobody else in the group " + target.group + " has a device.");
}

}  // namespace

Result<Recipients> Audience::of(const Target& target) {
  SMGATE_ASSIGN(Recipients recipients, devices_of_addressees(target));
  if (recipients.empty()) {
    SMGATE_TRY(refresh_addressees(target));
    SMGATE_ASSIGN(recipients, devices_of_addressees(target));
  }
  if (recipients.empty()) return no_devices(target);

  if (target.only_device.empty() && target.user != sender_.user) {
    SMGATE_ASSIGN(const Peer self, peers_.get(sender_.user));
    SMGATE_TRY(add_devices(recipients, *self, [&](const auto& address) {
      return address.device() != sender_.device;
    }));
  }
  if (!target.archived) return recipients;
  const auto is_uncovered = [&](const v1::Address& address) {
    return std::ranges::none_of(recipients, [&](const auto& covered) {
      return envelope::same_address(covered.address, address);
    });
  };
  SMGATE_ASSIGN(const Archives::List archives, archives_.get());
  for (const v1::User& user : *archives) {
    // A revocation in the user's own pin counts, whatever the list of archives has said since.
    SMGATE_ASSIGN(const Peer owner, peers_.load(user.id()));
    SMGATE_TRY(add_devices(recipients, user, [&](const auto& address) {
      const v1::Device* pinned = owner ? find_device(*owner, address.device()) : nullptr;
      return (pinned == nullptr || !pinned->revoked()) && is_uncovered(address);
    }));
  }
  return recipients;
}

Status Audience::refresh(const Target& target) {
  if (target.archived) SMGATE_TRY(archives_.refresh());
  SMGATE_TRY(refresh_addressees(target));
  return peers_.refresh(sender_.user);
}

void Audience::learn(const v1::Group& group) {
  Users others(group.members().begin(), group.members().end());
  std::erase(others, sender_.user);
  const std::scoped_lock lock(mutex_);
  groups_[group.id()] = std::move(others);
}

Result<Audience::Users> Audience::addressees_of(const Target& target) {
  if (target.group.empty()) return Users{target.user};
  if (const std::scoped_lock lock(mutex_); groups_.contains(target.group))
    return groups_[target.group];
  SMGATE_ASSIGN(const v1::Group group, directory_.look_up_group(target.group));
  learn(group);
  return addressees_of(target);
}

Result<Recipients> Audience::devices_of_addressees(const Target& target) {
  SMGATE_ASSIGN(const Users users, addressees_of(target));
  SMGATE_ASSIGN(const std::vector<Peer> addressees, peers_.get(users));
  const auto wanted = [&](const v1::Address& address) {
    return target.only_device.empty() || address.device() == target.only_device;
  };
  Recipients recipients;
  for (const Peer& user : addressees) SMGATE_TRY(add_devices(recipients, *user, wanted));
  return recipients;
}

Status Audience::refresh_addressees(const Target& target) {
  if (!target.group.empty()) {
    SMGATE_ASSIGN(const v1::Group group, directory_.look_up_group(target.group));
    learn(group);
  }
  SMGATE_ASSIGN(const Users users, addressees_of(target));
  return peers_.refresh(users);
}

}  // namespace smgate::sdk::internal
