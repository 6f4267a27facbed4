#include "sdk/cpp/internal/peers.h"

#include <absl/strings/str_join.h>

#include "base/encoding.h"
#include "sdk/cpp/device.h"
#include "sdk/cpp/internal/device_file.h"
#include "sdk/cpp/internal/shared_engine.h"

namespace smgate::sdk {
namespace {

using Keys = google::protobuf::RepeatedPtrField<v1::VersionedKey>;

bool same_keys(const Keys& a, const Keys& b) {
  return std::ranges::equal(a, b, [](const v1::VersionedKey& x, const v1::VersionedKey& y) {
    return x.version() == y.version() && x.key() == y.key();
  });
}

std::string current_keys_of(const v1::Device& device) {
  const auto current = [](const Keys& keys) {
    return keys.empty() ? Bytes() : keys.rbegin()->key();
  };
  const auto text = fingerprint(current(device.signing_keys()), current(device.encryption_keys()));
  return text ? " (fingerprint " + *text + ")" : "";
}

}  // namespace

Result<std::string> fingerprint(ByteView signing_key, ByteView encryption_key) {
  SMGATE_ASSIGN(const engine::Engine engine, internal::shared_engine());
  const engine::Digest digest = engine.digest(signing_key.copy() + encryption_key.copy());
  std::vector<std::string> groups(6);
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = to_hex(digest.view().subspan(2 * i, 2));
  return absl::StrJoin(groups, "-");
}

std::vector<std::string> describe_changes(const v1::User& before, const v1::User& after) {
  std::vector<std::string> changes;
  for (const v1::Device& now : after.devices()) {
    const v1::Device* was = internal::find_device(before, now.name());
    const auto note = [&](const std::string& what) { changes.push_back(now.name() + " " + what); };
    if (was == nullptr) {
      note(now.custody() == v1::CUSTODY_DEVICE ? "is new" + current_keys_of(now)
                                               : "is new, and the gateway can read it");
      continue;
    }
    if (was->revoked() != now.revoked()) note(now.revoked() ? "is revoked" : "is back in use");
    if (was->custody() != now.custody()) note("has changed custody");
    if (!same_keys(was->signing_keys(), now.signing_keys()) ||
        !same_keys(was->encryption_keys(), now.encryption_keys())) {
      note("has other keys" + current_keys_of(now));
    }
  }
  for (const v1::Device& was : before.devices()) {
    if (internal::find_device(after, was.name()) == nullptr) {
      changes.push_back(was.name() + " is gone");
    }
  }
  return changes;
}

namespace internal {

const v1::Device* find_device(const v1::User& user, std::string_view name) {
  const auto found = std::ranges::find(user.devices(), name, &v1::Device::name);
  return found == user.devices().end() ? nullptr : &*found;
}

Result<Peer> Peers::get(const std::string& user) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = cache_.find(user); found != cache_.end()) return found->second;
  }
  SMGATE_ASSIGN(Peer pinned, load(user));
  return pinned ? pinned : refresh(user);
}

Result<Peer> Peers::refresh(const std::string& user) {
  SMGATE_ASSIGN(v1::User listed, directory_.look_up(user));
  SMGATE_ASSIGN(Peer pinned, load(user));
  if (!pinned) {
    // A user who has yet to enrol has nothing to pin.
    if (listed.devices().empty()) return std::make_shared<const v1::User>(std::move(listed));
    // If another process pins the user at the same moment, the first pin stands.
    const Status written = pin(listed, IfExists::kFail);
    SMGATE_ASSIGN(pinned, load(user));
    if (!pinned) return written ? kFileError("A pin has vanished.") : written.error();
  }
  const std::vector<std::string> changes = describe_changes(*pinned, listed);
  if (changes.empty()) return pinned;
  if (!trust_directory_) {
    return kPeerChanged("The devices of " + user +
                        " have changed: " + absl::StrJoin(changes, "; ") +
                        ". Check with them, then accept the change.");
  }
  SMGATE_TRY(pin(listed));
  return get(user);
}

Result<Peer> Peers::load(const std::string& user) {
  const std::filesystem::path path = path_of(user);
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) return Peer();
  SMGATE_ASSIGN(const Bytes bytes, read_file(path));
  v1::User pinned;
  if (!pinned.ParseFromString(bytes) || pinned.id() != user) {
    return kBadDeviceFolder("The pin of " + user + ", " + path.string() +
                            ", is damaged; remove it to pin the user afresh.");
  }
  return remember(std::move(pinned));
}

Status Peers::pin(const v1::User& user, IfExists if_exists) {
  SMGATE_TRY(make_private_folder(folder_));
  SMGATE_TRY(write_private_file(path_of(user.id()), user.SerializeAsString(), if_exists));
  remember(user);
  return {};
}

std::filesystem::path Peers::path_of(const std::string& user) const {
  return folder_ / to_hex(engine_.digest(user));
}

Peer Peers::remember(v1::User user) {
  Peer peer = std::make_shared<const v1::User>(std::move(user));
  const std::scoped_lock lock(mutex_);
  return cache_[peer->id()] = peer;
}

}  // namespace internal
}  // namespace smgate::sdk
