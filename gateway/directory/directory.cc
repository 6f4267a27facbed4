#include "gateway/directory/directory.h"

#include <mutex>

#include "base/reasons.h"
#include "envelope/header.h"

namespace smgate::gateway {

Status Directory::load() {
  return vault_.load(RecordKind::kUser, [this](uint64_t id, ByteView bytes) -> Status {
    SMGATE_ASSIGN(User user, User::from_record(id, bytes));
    install(std::move(user));
    return {};
  });
}

Status Directory::save(std::vector<User> users) {
  std::vector<RecordChange> changes;
  changes.reserve(users.size());
  for (const User& user : users) {
    changes.push_back({RecordKind::kUser, user.record_id, user.to_record()});
  }
  SMGATE_TRY(vault_.write_all(std::move(changes)));
  for (User& user : users) install(std::move(user));
  return {};
}

Result<UserRef> Directory::user(std::string_view id) const {
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = users_.find(id); found != users_.end()) return found->second;
  }
  SMGATE_TRY(envelope::check_name("user", id));
  return reason::kUnknownUser("This tenant has no user \"" + std::string(id) + "\".");
}

Result<DeviceRef> Directory::device(std::string_view user, std::string_view device) const {
  SMGATE_ASSIGN(const UserRef owner, this->user(user));
  if (const Device* found = owner->find_device(device)) return DeviceRef(owner, found);
  SMGATE_TRY(envelope::check_name("device", device));
  return reason::kUnknownDevice("User \"" + owner->id + "\" has no device \"" +
                                std::string(device) + "\".");
}

DeviceRef Directory::owner_of(MailboxId mailbox) const {
  const std::shared_lock lock(mutex_);
  const auto found = owners_.find(mailbox);
  return found == owners_.end() ? nullptr : found->second;
}

Result<std::vector<DeviceRef>> Directory::audience(const v1::Address& sender,
                                                   std::string_view addressee) const {
  std::vector<DeviceRef> devices;
  SMGATE_ASSIGN(const UserRef recipient, user(addressee));
  for (const Device& device : recipient->devices) {
    if (!device.revoked) devices.emplace_back(recipient, &device);
  }
  if (devices.empty()) {
    return reason::kNoDevices("User \"" + recipient->id + "\" has no device; enrol one first.");
  }
  if (sender.user() == addressee) return devices;

  SMGATE_ASSIGN(const UserRef author, user(sender.user()));
  for (const Device& device : author->devices) {
    if (!device.revoked && device.address.device() != sender.device()) {
      devices.emplace_back(author, &device);
    }
  }
  return devices;
}

void Directory::visit_after(std::string_view id,
                            const std::function<bool(const User&)>& visit) const {
  const std::shared_lock lock(mutex_);
  for (auto at = ids_.upper_bound(id); at != ids_.end(); ++at) {
    if (!visit(*users_.at(*at))) return;
  }
}

void Directory::install(User user) {
  const auto installed = std::make_shared<const User>(std::move(user));
  const std::unique_lock lock(mutex_);
  users_[*ids_.insert(installed->id).first] = installed;
  for (const Device& device : installed->devices) {
    owners_[device.mailbox] = DeviceRef(installed, &device);
  }
}

}  // namespace smgate::gateway
