#include "sdk/cpp/internal/archives.h"

#include <absl/strings/str_join.h>

#include "sdk/cpp/changes.h"
#include "sdk/cpp/internal/listing.h"

namespace smgate::sdk::internal {
namespace {

const v1::User& user_among(std::span<const v1::User> users, const std::string& id) {
  const auto found = std::ranges::find(users, id, &v1::User::id);
  return found == users.end() ? v1::User::default_instance() : *found;
}

}  // namespace

Result<Archives::List> Archives::get() {
  if (const std::scoped_lock lock(mutex_); cache_) return cache_;
  SMGATE_ASSIGN(List pinned, load());
  if (pinned) return pinned;
  const Status learnt = refresh();
  if (!learnt && learnt.error().is(kOffline))
    return std::make_shared<const std::vector<v1::User>>();
  SMGATE_TRY(learnt);
  const std::scoped_lock lock(mutex_);
  return cache_;
}

Status Archives::refresh() {
  SMGATE_ASSIGN(const std::vector<v1::User> listed, pinning_.directory.look_up_archives());
  return learn(listed);
}

Status Archives::learn(std::span<const v1::User> listed) {
  SMGATE_TRY(check_listing(listed));
  SMGATE_ASSIGN(List pinned, load());
  if (!pinned) {
    // If another process pins them at the same moment, the first pin stands.
    const Status written = write(listed, IfExists::kFail);
    SMGATE_ASSIGN(pinned, load());
    if (!pinned) return written ? kFileError("A pin has vanished.") : written.error();
  }
  std::vector<v1::User> known = *pinned;
  bool rotated = false;
  for (v1::User& user : known) {
    rotated |=
        follow_rotations(pinning_.engine, pinning_.tenant, user, user_among(listed, user.id()));
  }
  if (rotated) SMGATE_TRY(write(known, IfExists::kReplace));
  const std::vector<std::string> changes = describe_archive_changes(known, listed);
  if (changes.empty()) return {};
  if (pinning_.trust_directory) return pin(listed);
  return kPeerChanged("The archives, which get a copy of every message, have changed: " +
                      absl::StrJoin(changes, "; ") +
                      ". Check with the administrator, then accept the change.");
}

Result<Archives::List> Archives::load() {
  if (std::error_code error; !std::filesystem::exists(path_, error) && !error) return List();
  SMGATE_ASSIGN(const Bytes bytes, read_file(path_));
  v1::LookUpArchivesResponse record;
  if (!record.ParseFromString(bytes)) {
    return kBadDeviceFolder(path_.string() + " is damaged; remove it to pin the archives afresh.");
  }
  return remember(record);
}

Status Archives::pin(std::span<const v1::User> users) {
  SMGATE_TRY(check_listing(users));
  SMGATE_ASSIGN(const List before, load());
  SMGATE_TRY(write(users, IfExists::kReplace));
  for (const v1::User& user : users) SMGATE_TRY(correct_flags(user.id(), users));
  if (!before) return {};
  for (const v1::User& user : *before) SMGATE_TRY(correct_flags(user.id(), users));
  return {};
}

Status Archives::narrow_to(const v1::User& accepted) {
  SMGATE_ASSIGN(const List pinned, load());
  if (!pinned) return {};
  std::vector<v1::User> users = *pinned;
  const auto user = std::ranges::find(users, accepted.id(), &v1::User::id);
  if (user == users.end()) return {};
  bool narrowed = false;
  for (v1::Device& was : *user->mutable_devices()) {
    const v1::Device* now = find_device(accepted, was.name());
    if (now == nullptr || !now->archive() ||
        !starts_with(now->encryption_keys(), was.encryption_keys())) {
      was.set_archive(false);
      narrowed = true;
    }
  }
  return narrowed ? write(users, IfExists::kReplace) : Status();
}

Status Archives::write(std::span<const v1::User> users, IfExists if_exists) {
  v1::LookUpArchivesResponse record;
  for (const v1::User& user : users) {
    v1::User& kept = *record.add_users();
    kept.set_id(user.id());
    for (const v1::Device& device : user.devices()) {
      if (device.archive()) *kept.add_devices() = device;
    }
  }
  SMGATE_TRY(write_private_file(path_, record.SerializeAsString(), if_exists));
  remember(record);
  return {};
}

Status Archives::correct_flags(const std::string& user, std::span<const v1::User> archives) {
  SMGATE_ASSIGN(const Peer pinned, peers_.load(user));
  if (!pinned) return {};
  v1::User corrected = *pinned;
  for (v1::Device& device : *corrected.mutable_devices()) {
    const v1::Device* listed = find_device(user_among(archives, user), device.name());
    device.set_archive(listed != nullptr && listed->archive() && !device.revoked());
  }
  return peers_.pin(corrected);
}

Archives::List Archives::remember(const v1::LookUpArchivesResponse& record) {
  const std::scoped_lock lock(mutex_);
  return cache_ = std::make_shared<const std::vector<v1::User>>(record.users().begin(),
                                                                record.users().end());
}

}  // namespace smgate::sdk::internal
