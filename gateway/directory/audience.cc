#include "gateway/directory/audience.h"

#include "base/reasons.h"
#include "envelope/header.h"

namespace smgate::gateway {
namespace {

using Audience = std::vector<Addressee>;

void add_devices(Audience& audience, const UserRef& user, v1::Role role,
                 std::string_view except = {}) {
  for (const Device& device : user->devices) {
    if (device.revoked || device.address.device() == except) continue;
    audience.push_back({DeviceRef(user, &device), role});
  }
}

Status add_user(Audience& audience, const Directory& directory, const std::string& id) {
  SMGATE_ASSIGN(const UserRef user, directory.living_user(id));
  add_devices(audience, user, v1::ROLE_RECIPIENT);
  if (!audience.empty()) return {};
  return reason::kNoDevices("User \"" + id + "\" has no device; enrol one first.");
}

Status add_members(Audience& audience, const Directory& directory, const v1::Header& header) {
  const std::string& sender = header.sender().user();
  SMGATE_ASSIGN(const GroupRef group, directory.group(header.group()));
  if (!group->has(sender)) {
    return reason::kNotAMember("User \"" + sender + "\" is not in group \"" + group->id + "\".");
  }
  for (const std::string& id : group->members) {
    if (id == sender) continue;
    // A member whose record is damaged is missing, and must not hold up the others' mail.
    if (const Result<UserRef> member = directory.user(id)) {
      add_devices(audience, *member, v1::ROLE_RECIPIENT);
    }
  }
  return {};
}

}  // namespace

Result<Audience> audience_of(const Directory& directory, const v1::Header& header) {
  Audience audience;
  SMGATE_TRY(header.has_group() ? add_members(audience, directory, header)
                                : add_user(audience, directory, header.user()));
  if (header.sender().user() != header.user()) {
    SMGATE_ASSIGN(const UserRef author, directory.user(header.sender().user()));
    add_devices(audience, author, v1::ROLE_SENDER_COPY, header.sender().device());
  }
  if (!envelope::is_transient(header)) {
    for (DeviceRef& archive : directory.archives()) {
      const bool is_there = std::ranges::any_of(audience, [&](const Addressee& addressee) {
        return addressee.device->mailbox == archive->mailbox;
      });
      if (!is_there) audience.push_back({std::move(archive), v1::ROLE_ARCHIVE});
    }
  }
  if (audience.empty()) {
    return reason::kNoDevices("Nobody else in group \"" + header.group() + "\" has a device.");
  }
  return audience;
}

Status check_sender(const Device& sender) {
  if (sender.revoked) return reason::kSenderRetired("The sending device has been revoked.");
  if (sender.suspended) {
    return reason::kSuspended("User \"" + sender.address.user() +
                              "\" is suspended, and cannot send.");
  }
  return {};
}

}  // namespace smgate::gateway
