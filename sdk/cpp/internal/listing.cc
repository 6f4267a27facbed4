#include "sdk/cpp/internal/listing.h"

#include "envelope/header.h"
#include "envelope/transcript.h"

namespace smgate::sdk::internal {
namespace {

/// Whether the signing key before `index` has endorsed the two keys at it.
bool is_endorsed(const engine::Engine& engine, const std::string& tenant, const std::string& user,
                 const v1::Device& device, int index) {
  const v1::VersionedKey& previous = device.signing_keys(index - 1);
  const v1::VersionedKey& signing = device.signing_keys(index);
  const v1::VersionedKey& encryption = device.encryption_keys(index);
  const auto endorser = engine::PublicKey::from(previous.key());
  const auto signature = engine::Signature::from(signing.endorsement());
  if (!endorser || !signature || signing.version() != previous.version() + 1 ||
      encryption.version() != signing.version()) {
    return false;
  }
  const engine::Digest transcript =
      envelope::rotation_transcript(engine, tenant, envelope::make_address(user, device.name()),
                                    signing.version(), signing.key(), encryption.key());
  engine::VerifyJob job{&*endorser, transcript, &*signature};
  engine.verify({&job, 1});
  return job.outcome == engine::Outcome::kOk;
}

bool has_only_gained_keys(const v1::Device& was, const v1::Device& now) {
  return !was.signing_keys().empty() && now.signing_keys_size() > was.signing_keys_size() &&
         was.encryption_keys_size() == was.signing_keys_size() &&
         now.encryption_keys_size() == now.signing_keys_size() &&
         starts_with(now.signing_keys(), was.signing_keys()) &&
         starts_with(now.encryption_keys(), was.encryption_keys());
}

}  // namespace

const v1::Device* find_device(const v1::User& user, std::string_view name) {
  const auto found = std::ranges::find(user.devices(), name, &v1::Device::name);
  return found == user.devices().end() ? nullptr : &*found;
}

Result<const v1::Device*> find_held_device(const v1::User& user, const std::string& name) {
  const std::string address = user.id() + "/" + name;
  const v1::Device* device = find_device(user, name);
  if (device == nullptr) return reason::kUnknownDevice("There is no device " + address + ".");
  if (device->custody() != v1::CUSTODY_GATEWAY) {
    return reason::kWrongCustody(address +
                                 " holds its own keys, so only it can use or replace them.");
  }
  return device;
}

bool starts_with(const ListedKeys& keys, const ListedKeys& first) {
  const auto same = [](const v1::VersionedKey& a, const v1::VersionedKey& b) {
    return a.version() == b.version() && a.key() == b.key();
  };
  return keys.size() >= first.size() && std::equal(first.begin(), first.end(), keys.begin(), same);
}

bool follow_rotations(const engine::Engine& engine, const std::string& tenant, v1::User& pinned,
                      const v1::User& listed) {
  bool followed = false;
  for (v1::Device& was : *pinned.mutable_devices()) {
    const v1::Device* now = find_device(listed, was.name());
    // A device is revoked when its keys may be in the wrong hands.
    if (was.revoked() || now == nullptr || !has_only_gained_keys(was, *now)) continue;
    int index = was.signing_keys_size();
    while (index < now->signing_keys_size() &&
           is_endorsed(engine, tenant, pinned.id(), *now, index))
      ++index;
    if (index < now->signing_keys_size()) continue;
    *was.mutable_signing_keys() = now->signing_keys();
    *was.mutable_encryption_keys() = now->encryption_keys();
    followed = true;
  }
  return followed;
}

}  // namespace smgate::sdk::internal
