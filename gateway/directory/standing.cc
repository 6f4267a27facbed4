// The registrar's calls that change what users and devices may do: suspension, deletion, archives.

#include "gateway/directory/registrar.h"
#include "gateway/directory/response_room.h"

namespace smgate::gateway {
namespace {

constexpr size_t kMaxArchives = 8;

Result<User> user_to_suspend(const Caller& caller, const std::string& id) {
  if (!caller.may_manage(id)) return not_covered();
  SMGATE_ASSIGN(User user, copy_of_user(*caller.tenant, id));
  // An archive that cannot read fills up, and then stops all the tenant's mail.
  if (std::ranges::any_of(user.devices, &Device::archive)) SMGATE_TRY(caller.require_all_users());
  return user;
}

template <class Response, class Request>
Result<Response> set_suspended(const Config& config, const Caller& caller, const Request& request,
                               bool suspended) {
  SMGATE_TRY(check_item_count(config, request.ids_size()));
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();
  std::map<std::string, User> changed;
  Response response;
  ResponseRoom room(request.ids_size());
  for (const std::string& id : request.ids()) {
    v1::UserResult& result = *response.add_results();
    Result<User> user = user_to_suspend(caller, id);
    if (!user) {
      *result.mutable_error() = room.error(user.error());
      continue;
    }
    const bool differs = std::exchange(user->suspended, suspended) != suspended;
    room.report(user->to_proto(), *result.mutable_user());
    if (differs) changed.insert_or_assign(id, *std::move(user));
  }
  SMGATE_TRY(tenant.directory().save(values_of(std::move(changed))));
  if (suspended) tenant.announce_revocation();
  return response;
}

User tombstone_of(User user) {
  user.deleted = true;
  user.suspended = false;
  user.invitations.clear();
  for (Device& device : user.devices) {
    device.revoked = device.deleted = true;
    for (DeviceKey& key : device.encryption_keys) key.drop_private_key();
    for (DeviceKey& key : device.signing_keys) key.drop_private_key();
  }
  return user;
}

std::vector<Group> groups_without(const Directory& directory,
                                  const std::map<std::string, User>& leavers) {
  std::map<std::string, Group> groups;
  for (const auto& leaver : leavers) {
    for (const GroupRef& group : directory.groups_of(leaver.first)) {
      groups.try_emplace(group->id, *group);
    }
  }
  for (auto& entry : groups) {
    std::erase_if(entry.second.members, [&](const auto& id) { return leavers.contains(id); });
  }
  return values_of(std::move(groups));
}

}  // namespace

Result<v1::SuspendUsersResponse> Registrar::suspend_users(
    const Caller& caller, const v1::SuspendUsersRequest& request) const {
  return set_suspended<v1::SuspendUsersResponse>(context_.config, caller, request, true);
}

Result<v1::ResumeUsersResponse> Registrar::resume_users(
    const Caller& caller, const v1::ResumeUsersRequest& request) const {
  return set_suspended<v1::ResumeUsersResponse>(context_.config, caller, request, false);
}

Result<v1::DeleteUsersResponse> Registrar::delete_users(
    const Caller& caller, const v1::DeleteUsersRequest& request) const {
  SMGATE_TRY(check_item_count(context_.config, request.ids_size()));
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();
  std::map<std::string, User> tombstones;
  const auto bury = [&](const std::string& id) -> Status {
    if (!caller.may_manage(id)) return not_covered();
    Result<User> user = copy_of_user(tenant, id);
    if (!user) return user.error().is(reason::kUnknownUser) ? Status() : user.error();
    if (std::ranges::any_of(user->devices, &Device::archive)) {
      return reason::kIsArchive("User \"" + id +
                                "\" has an archive, whose mail would be lost; make it an ordinary "
                                "device first.");
    }
    tombstones.insert_or_assign(id, tombstone_of(*std::move(user)));
    return {};
  };

  v1::DeleteUsersResponse response;
  ResponseRoom room(request.ids_size());
  for (const std::string& id : request.ids()) {
    v1::DeleteResult& result = *response.add_results();
    if (const Status gone = bury(id); !gone) *result.mutable_error() = room.error(gone.error());
  }
  // The keys go first, so that after a crash between the two a retry still finds their owners.
  SMGATE_TRY(tenant.named_keys().destroy_if(
      [&](const NamedKey& key) { return tombstones.contains(key.owner); }));
  std::vector<Group> groups = groups_without(tenant.directory(), tombstones);
  SMGATE_TRY(tenant.directory().save(values_of(std::move(tombstones)), std::move(groups)));
  tenant.announce_revocation();
  return response;
}

Result<v1::SetArchiveResponse> Registrar::set_archive(const Caller& caller,
                                                      const v1::SetArchiveRequest& request) const {
  SMGATE_TRY(caller.require_all_users());
  Tenant& tenant = *caller.tenant;
  const Turns::Turn turn = tenant.turns().wait();
  SMGATE_ASSIGN(User user, copy_of_user(tenant, request.device().user()));
  SMGATE_ASSIGN(Device* const device, user.active_device(request.device().device()));
  const bool differs = std::exchange(device->archive, request.archive()) != request.archive();
  if (differs && request.archive() && tenant.directory().archives().size() >= kMaxArchives) {
    return reason::kTooManyDevices("A tenant may have 8 archives; make one an ordinary device.");
  }
  v1::SetArchiveResponse response;
  *response.mutable_user() = user.to_proto();
  if (differs) SMGATE_TRY(tenant.directory().save({std::move(user)}));
  return response;
}

Result<v1::LookUpArchivesResponse> Registrar::look_up_archives(
    const Caller& caller, const v1::LookUpArchivesRequest& /*request*/) const {
  const Directory& directory = caller.tenant->directory();
  std::set<std::string> ids;
  for (const DeviceRef& archive : directory.archives()) ids.insert(archive->address.user());
  v1::LookUpArchivesResponse response;
  for (const std::string& id : ids) {
    SMGATE_ASSIGN(const UserRef user, directory.user(id));
    *response.add_users() = user->to_proto();
  }
  return response;
}

}  // namespace smgate::gateway
