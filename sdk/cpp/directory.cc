#include "sdk/cpp/directory.h"

#include "sdk/cpp/internal/batches.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/listing.h"

namespace smgate::sdk {
namespace {

using internal::call_in_batches;
using internal::Caller;

Status deleted(const v1::DeleteResult& /*result*/) { return {}; }

/// A record is pinned or cached under the id inside it, so a swapped one would replace another's.
template <class Record>
std::vector<Result<Record>> only_those_asked_for(std::span<const std::string> ids,
                                                 std::vector<Result<Record>> results) {
  for (size_t i = 0; i < ids.size(); ++i) {
    if (results[i] && results[i]->id() != ids[i]) {
      results[i] = kBadAnswer("The directory answered about something other than " + ids[i] + ".");
    }
  }
  return results;
}

Status add_user_ids(google::protobuf::RepeatedPtrField<std::string>& field,
                    const Directory::Names& users) {
  for (const std::string& user : users) SMGATE_TRY(envelope::check_name("user", user));
  field.Add(users.begin(), users.end());
  return {};
}

}  // namespace

std::vector<Result<v1::User>> Directory::put_users(std::span<const v1::UserSpec> users,
                                                   const PutOptions& options) const {
  constexpr std::string_view kMethod = "DirectoryService/PutUsers";
  Caller caller(connection_, tenant_);
  if (!options.all_or_nothing && !options.dry_run) {
    return call_in_batches<v1::User, v1::PutUsersResponse>(
        caller, kMethod, users, &v1::PutUsersRequest::mutable_users, &v1::UserResult::user);
  }
  v1::PutUsersRequest request;
  request.mutable_users()->Add(users.begin(), users.end());
  request.set_all_or_nothing(options.all_or_nothing);
  request.set_dry_run(options.dry_run);
  auto results = internal::call_for_each<v1::User, v1::PutUsersResponse>(
      caller, kMethod, request, users.size(), &v1::UserResult::user);
  if (!results) return {users.size(), results.error()};
  return *std::move(results);
}

Result<v1::User> Directory::put_user(const v1::UserSpec& user) const {
  SMGATE_TRY(envelope::check_name("user", user.id()));
  return std::move(put_users({&user, 1}).front());
}

std::vector<Result<v1::User>> Directory::look_up(std::span<const std::string> users) const {
  std::vector<Result<v1::User>> listings = only_those_asked_for(
      users, call_in_batches<v1::User, v1::LookUpUsersResponse>(
                 Caller(connection_, tenant_), "DirectoryService/LookUpUsers", users,
                 &v1::LookUpUsersRequest::mutable_ids, &v1::UserResult::user));
  for (Result<v1::User>& listed : listings) {
    if (!listed) continue;
    if (const Status sound = internal::check_listing(*listed); !sound) listed = sound.error();
  }
  return listings;
}

Result<v1::User> Directory::look_up(const std::string& user) const {
  SMGATE_TRY(envelope::check_name("user", user));
  return std::move(look_up(std::span(&user, 1)).front());
}

Result<std::vector<v1::User>> Directory::list_users() const {
  return Caller(connection_, tenant_)
      .list("DirectoryService/ListUsers", v1::ListUsersRequest(), &v1::ListUsersResponse::users);
}

Result<v1::User> Directory::add_held_device(const Address& device) const {
  SMGATE_TRY(envelope::check_name("device", device.device));
  v1::UserSpec user;
  user.set_id(device.user);
  v1::DeviceSpec& spec = *user.add_devices();
  spec.set_name(device.device);
  spec.set_custody(v1::CUSTODY_GATEWAY);
  return put_user(user);
}

Result<v1::Invitation> Directory::add_invited_device(const Address& device,
                                                     std::chrono::seconds lifetime) const {
  SMGATE_TRY(envelope::check_name("device", device.device));
  v1::UserSpec user;
  user.set_id(device.user);
  SMGATE_TRY(put_user(user));
  return invite(device, lifetime);
}

Result<v1::Invitation> Directory::invite(const Address& device,
                                         std::chrono::seconds lifetime) const {
  v1::CreateInvitationRequest request;
  SMGATE_ASSIGN(*request.mutable_device(), internal::to_checked_proto(device));
  request.set_lifetime_seconds(internal::to_proto(lifetime));
  SMGATE_ASSIGN(const auto response, Caller(connection_, tenant_)
                                         .call<v1::CreateInvitationResponse>(
                                             "DirectoryService/CreateInvitation", request));
  return response.invitation();
}

Status Directory::revoke(const Address& device) const {
  v1::RevokeDeviceRequest request;
  SMGATE_ASSIGN(*request.mutable_device(), internal::to_checked_proto(device));
  SMGATE_TRY(Caller(connection_, tenant_)
                 .call<v1::RevokeDeviceResponse>("DirectoryService/RevokeDevice", request));
  return {};
}

Result<v1::User> Directory::rotate_keys(const v1::RotateKeysRequest& request) const {
  SMGATE_ASSIGN(const auto response,
                Caller(connection_, tenant_)
                    .call<v1::RotateKeysResponse>("DirectoryService/RotateKeys", request));
  return response.user();
}

Result<v1::User> Directory::rotate_held_keys(const Address& device) const {
  v1::RotateKeysRequest request;
  SMGATE_ASSIGN(*request.mutable_device(), internal::to_checked_proto(device));
  // Naming the version keeps a retry from rotating twice.
  SMGATE_ASSIGN(const v1::User user, look_up(device.user));
  SMGATE_ASSIGN(const v1::Device* held, internal::find_held_device(user, device.device));
  request.set_version(static_cast<uint32_t>(held->signing_keys_size()) + 1);
  return rotate_keys(request);
}

std::vector<Result<v1::User>> Directory::suspend_users(std::span<const std::string> users) const {
  return call_in_batches<v1::User, v1::SuspendUsersResponse>(
      Caller(connection_, tenant_), "DirectoryService/SuspendUsers", users,
      &v1::SuspendUsersRequest::mutable_ids, &v1::UserResult::user);
}

std::vector<Result<v1::User>> Directory::resume_users(std::span<const std::string> users) const {
  return call_in_batches<v1::User, v1::ResumeUsersResponse>(
      Caller(connection_, tenant_), "DirectoryService/ResumeUsers", users,
      &v1::ResumeUsersRequest::mutable_ids, &v1::UserResult::user);
}

std::vector<Status> Directory::delete_users(std::span<const std::string> users) const {
  return call_in_batches<void, v1::DeleteUsersResponse>(
      Caller(connection_, tenant_), "DirectoryService/DeleteUsers", users,
      &v1::DeleteUsersRequest::mutable_ids, deleted);
}

Result<v1::User> Directory::set_archive(const Address& device, bool archive) const {
  v1::SetArchiveRequest request;
  SMGATE_ASSIGN(*request.mutable_device(), internal::to_checked_proto(device));
  request.set_archive(archive);
  SMGATE_ASSIGN(const auto response,
                Caller(connection_, tenant_)
                    .call<v1::SetArchiveResponse>("DirectoryService/SetArchive", request));
  return response.user();
}

Result<std::vector<v1::User>> Directory::look_up_archives() const {
  SMGATE_ASSIGN(const auto response,
                Caller(connection_, tenant_)
                    .call<v1::LookUpArchivesResponse>("DirectoryService/LookUpArchives",
                                                      v1::LookUpArchivesRequest()));
  std::vector<v1::User> users(response.users().begin(), response.users().end());
  SMGATE_TRY(internal::check_listing(users));
  return users;
}

std::vector<Result<v1::Group>> Directory::put_groups(std::span<const v1::Group> groups) const {
  return call_in_batches<v1::Group, v1::PutGroupsResponse>(
      Caller(connection_, tenant_), "DirectoryService/PutGroups", groups,
      &v1::PutGroupsRequest::mutable_groups, &v1::GroupResult::group);
}

Result<v1::Group> Directory::put_group(const std::string& group, const Names& members) const {
  SMGATE_TRY(envelope::check_name("group", group));
  v1::Group wanted;
  wanted.set_id(group);
  SMGATE_TRY(add_user_ids(*wanted.mutable_members(), members));
  return std::move(put_groups({&wanted, 1}).front());
}

Result<v1::Group> Directory::change_members(const std::string& group, const Names& add,
                                            const Names& remove) const {
  SMGATE_TRY(envelope::check_name("group", group));
  v1::ChangeMembersRequest request;
  request.set_group(group);
  SMGATE_TRY(add_user_ids(*request.mutable_add(), add));
  SMGATE_TRY(add_user_ids(*request.mutable_remove(), remove));
  SMGATE_ASSIGN(const auto response,
                Caller(connection_, tenant_)
                    .call<v1::ChangeMembersResponse>("DirectoryService/ChangeMembers", request));
  return response.group();
}

std::vector<Status> Directory::delete_groups(std::span<const std::string> groups) const {
  return call_in_batches<void, v1::DeleteGroupsResponse>(
      Caller(connection_, tenant_), "DirectoryService/DeleteGroups", groups,
      &v1::DeleteGroupsRequest::mutable_ids, deleted);
}

std::vector<Result<v1::Group>> Directory::look_up_groups(
    std::span<const std::string> groups) const {
  return only_those_asked_for(
      groups, call_in_batches<v1::Group, v1::LookUpGroupsResponse>(
                  Caller(connection_, tenant_), "DirectoryService/LookUpGroups", groups,
                  &v1::LookUpGroupsRequest::mutable_ids, &v1::GroupResult::group));
}

Result<v1::Group> Directory::look_up_group(const std::string& group) const {
  SMGATE_TRY(envelope::check_name("group", group));
  return std::move(look_up_groups(std::span(&group, 1)).front());
}

Result<std::vector<v1::Group>> Directory::list_groups() const {
  return Caller(connection_, tenant_)
      .list("DirectoryService/ListGroups", v1::ListGroupsRequest(),
            &v1::ListGroupsResponse::groups);
}

Status Directory::watch(const std::string& cursor,
                        const std::function<Status(const v1::WatchDirectoryResponse&)>& on_changes,
                        const Until& until) const {
  v1::WatchDirectoryRequest request;
  request.set_cursor(cursor);
  v1::WatchDirectoryResponse page;
  const auto take = [&]() -> Result<bool> {
    SMGATE_TRY(on_changes(page));
    request.set_cursor(page.cursor());
    return page.caught_up();
  };
  return Caller(connection_, tenant_)
      .watch("DirectoryService/WatchDirectory", request, page, take, until);
}

}  // namespace smgate::sdk
