#include "sdk/cpp/internal/peers.h"

#include <absl/strings/str_join.h>

#include "base/encoding.h"
#include "sdk/cpp/changes.h"
#include "sdk/cpp/internal/device_file.h"
#include "sdk/cpp/internal/listing.h"

namespace smgate::sdk::internal {

Result<std::vector<Peer>> Peers::get(std::span<const std::string> users) {
  std::vector<std::string> strangers;
  for (const std::string& user : users) {
    if (recall(user)) continue;
    SMGATE_ASSIGN(const Peer pinned, load(user));
    if (!pinned) strangers.push_back(user);
  }
  SMGATE_TRY(refresh(strangers));
  std::vector<Peer> peers;
  peers.reserve(users.size());
  for (const std::string& user : users) peers.push_back(recall(user));
  return peers;
}

Result<Peer> Peers::get(const std::string& user) {
  SMGATE_ASSIGN(const std::vector<Peer> peers, get(std::span(&user, 1)));
  return peers.front();
}

Status Peers::refresh(std::span<const std::string> users) {
  Status first_failure;
  for (const Result<v1::User>& listed : pinning_.directory.look_up(users)) {
    Status learnt = listed ? learn(*listed) : listed.error();
    if (first_failure) first_failure = std::move(learnt);
  }
  return first_failure;
}

Status Peers::learn(const v1::User& listed) {
  SMGATE_TRY(check_listing(listed));
  SMGATE_ASSIGN(Peer pinned, load(listed.id()));
  if (!pinned) {
    // A user who has yet to enrol has nothing to pin.
    if (listed.devices().empty()) {
      remember(listed);
      return {};
    }
    // If another process pins the user at the same moment, the first pin stands.
    const Status written = pin(listed, IfExists::kFail);
    SMGATE_ASSIGN(pinned, load(listed.id()));
    if (!pinned) return written ? kFileError("A pin has vanished.") : written.error();
  }
  v1::User known = *pinned;
  if (follow_rotations(pinning_.engine, pinning_.tenant, known, listed)) SMGATE_TRY(pin(known));
  const std::vector<std::string> changes = describe_changes(known, listed);
  if (changes.empty()) return {};
  if (pinning_.trust_directory) return pin(listed);
  return kPeerChanged("The devices of " + listed.id() + " have changed: " +
                      absl::StrJoin(changes, "; ") + ". Check with them, then accept the change.");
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
  return folder_ / to_hex(pinning_.engine.digest(user));
}

Peer Peers::recall(const std::string& user) {
  const std::scoped_lock lock(mutex_);
  const auto found = cache_.find(user);
  return found == cache_.end() ? nullptr : found->second;
}

Peer Peers::remember(v1::User user) {
  Peer peer = std::make_shared<const v1::User>(std::move(user));
  const std::scoped_lock lock(mutex_);
  return cache_[peer->id()] = peer;
}

}  // namespace smgate::sdk::internal
