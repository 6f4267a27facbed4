#include "sdk/cpp/internal/listing.h"

#include <absl/strings/str_join.h>

#include <set>

#include "base/encoding.h"
#include "envelope/header.h"
#include "envelope/transcript.h"
#include "sdk/cpp/internal/shared_engine.h"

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
  if (!endorser || !signature) return false;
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
         starts_with(now.signing_keys(), was.signing_keys()) &&
         starts_with(now.encryption_keys(), was.encryption_keys());
}

bool is_whole_history(const ListedKeys& keys) {
  uint32_t version = 0;
  for (const v1::VersionedKey& key : keys) {
    if (key.version() != ++version || key.key().size() != engine::PublicKey::kSize) return false;
  }
  return version > 0;
}

Error bad_listing(const std::string& fault) {
  return kBadAnswer("The directory's listing " + fault + ", so it cannot be trusted.");
}

}  // namespace

Status check_listing(const v1::User& user) {
  if (!envelope::check_name("user", user.id())) return bad_listing("has a user with a bad id");
  std::set<std::string_view> names;
  for (const v1::Device& device : user.devices()) {
    if (!envelope::check_name("device", device.name())) {
      return bad_listing("gives " + user.id() + " a device with a bad name");
    }
    const std::string address = user.id() + "/" + device.name();
    if (!names.insert(device.name()).second) return bad_listing("has " + address + " twice");
    if (device.signing_keys_size() != device.encryption_keys_size() ||
        !is_whole_history(device.signing_keys()) || !is_whole_history(device.encryption_keys())) {
      return bad_listing("has missing or malformed keys for " + address);
    }
    if (device.archive() && device.revoked()) {
      return bad_listing("has " + address + " both revoked and an archive");
    }
  }
  return {};
}

Status check_listing(std::span<const v1::User> users) {
  std::set<std::string_view> ids;
  for (const v1::User& user : users) {
    SMGATE_TRY(check_listing(user));
    if (!ids.insert(user.id()).second) return bad_listing("has " + user.id() + " twice");
  }
  return {};
}

Result<std::string> fingerprint_of_history(ByteView public_keys) {
  SMGATE_ASSIGN(const engine::Engine engine, shared_engine());
  const engine::Digest digest = engine.digest(public_keys);
  std::vector<std::string> groups(6);
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = to_hex(digest.view().subspan(2 * i, 2));
  return absl::StrJoin(groups, "-");
}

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
