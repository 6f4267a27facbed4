// The registrar's calls on groups.

#include "envelope/header.h"
#include "gateway/directory/paging.h"
#include "gateway/directory/registrar.h"
#include "gateway/directory/response_room.h"

namespace smgate::gateway {
namespace {

using Members = std::set<std::string>;

bool sees(const Caller& caller, const Group& group) {
  if (caller.covers_all_users()) return true;
  if (caller.device) return group.has(caller.device->address.user());
  return std::ranges::any_of(caller.grant->users, [&](const auto& id) { return group.has(id); });
}

Result<Group> make_group(const Config& config, const Directory& directory, const std::string& id,
                         const Members& members) {
  const uint64_t limit = config.limits.max_devices_per_envelope;
  if (members.size() > limit) {
    return reason::kTooLarge("The group would have " + std::to_string(members.size()) +
                             " members, and the limit is " + std::to_string(limit) + ".");
  }
  for (const std::string& member : members) SMGATE_TRY(directory.living_user(member));
  return Group{.id = id, .members = {members.begin(), members.end()}};
}

/// Saves those that differ from what the directory has.
Status save_groups(Directory& directory, std::vector<Group> groups) {
  std::erase_if(groups, [&](const Group& group) {
    const Result<GroupRef> now = directory.group(group.id);
    return group.deleted ? !now : now && (*now)->members == group.members;
  });
  return directory.save({}, std::move(groups));
}

}  // namespace

v1::Group describe(const Group& group) {
  v1::Group out;
  out.set_id(group.id);
  out.mutable_members()->Add(group.members.begin(), group.members.end());
  return out;
}

Result<v1::PutGroupsResponse> Registrar::put_groups(const Caller& caller,
                                                    const v1::PutGroupsRequest& request) const {
  SMGATE_TRY(caller.require_all_users());
  SMGATE_TRY(check_item_count(context_.config, request.groups_size()));
  Directory& directory = caller.tenant->directory();
  const Turns::Turn turn = caller.tenant->turns().wait();
  const uint64_t limit = context_.config.limits.max_groups;
  std::set<std::string_view> created;
  const auto make = [&](const v1::Group& spec) -> Result<Group> {
    SMGATE_TRY(envelope::check_name("group", spec.id(), context_.config.limits.max_name_bytes));
    const Members members(spec.members().begin(), spec.members().end());
    SMGATE_ASSIGN(Group group, make_group(context_.config, directory, spec.id(), members));
    if (directory.group(spec.id()) || created.contains(spec.id())) return group;
    if (directory.group_count() + created.size() >= limit) {
      return reason::kQuotaExceeded("The tenant has reached its limit of " + std::to_string(limit) +
                                    " groups; delete some, or have limits.max_groups raised.");
    }
    created.insert(spec.id());
    return group;
  };

  std::map<std::string, Group> groups;
  v1::PutGroupsResponse response;
  ResponseRoom room(request.groups_size());
  for (const v1::Group& spec : request.groups()) {
    if (Result<Group> group = make(spec)) {
      room.report(describe(*group), *response.add_results()->mutable_group());
      groups.insert_or_assign(spec.id(), *std::move(group));
    } else {
      *response.add_results()->mutable_error() = room.error(group.error());
    }
  }
  SMGATE_TRY(save_groups(directory, values_of(std::move(groups))));
  return response;
}

Result<v1::ChangeMembersResponse> Registrar::change_members(
    const Caller& caller, const v1::ChangeMembersRequest& request) const {
  SMGATE_TRY(caller.require_all_users());
  Directory& directory = caller.tenant->directory();
  const Turns::Turn turn = caller.tenant->turns().wait();
  SMGATE_ASSIGN(const GroupRef before, directory.group(request.group()));

  const Members added(request.add().begin(), request.add().end());
  Members members(before->members.begin(), before->members.end());
  members.insert(added.begin(), added.end());
  for (const std::string& id : request.remove()) {
    SMGATE_TRY(envelope::check_name("user", id));
    if (added.contains(id)) {
      return reason::kBadRequest("User \"" + id + "\" is both to be added and to be removed.");
    }
    members.erase(id);
  }
  SMGATE_ASSIGN(Group group, make_group(context_.config, directory, before->id, members));

  v1::ChangeMembersResponse response;
  *response.mutable_group() = describe(group);
  SMGATE_TRY(save_groups(directory, {std::move(group)}));
  return response;
}

Result<v1::DeleteGroupsResponse> Registrar::delete_groups(
    const Caller& caller, const v1::DeleteGroupsRequest& request) const {
  SMGATE_TRY(caller.require_all_users());
  SMGATE_TRY(check_item_count(context_.config, request.ids_size()));
  std::map<std::string, Group> tombstones;
  v1::DeleteGroupsResponse response;
  ResponseRoom room(request.ids_size());
  for (const std::string& id : request.ids()) {
    v1::DeleteResult& result = *response.add_results();
    if (const Status named = envelope::check_name("group", id)) {
      tombstones[id] = {.id = id, .deleted = true};
    } else {
      *result.mutable_error() = room.error(named.error());
    }
  }
  const Turns::Turn turn = caller.tenant->turns().wait();
  SMGATE_TRY(save_groups(caller.tenant->directory(), values_of(std::move(tombstones))));
  return response;
}

Result<v1::LookUpGroupsResponse> Registrar::look_up_groups(
    const Caller& caller, const v1::LookUpGroupsRequest& request) const {
  SMGATE_TRY(check_item_count(context_.config, request.ids_size()));
  v1::LookUpGroupsResponse response;
  ResponseRoom room(request.ids_size());
  for (const std::string& id : request.ids()) {
    v1::GroupResult& result = *response.add_results();
    const Result<GroupRef> group = caller.tenant->directory().group(id);
    if (!group || !sees(caller, **group)) {
      *result.mutable_error() = room.error(group ? unknown_group(id) : group.error());
    } else if (v1::Group found = describe(**group); room.admits(found)) {
      *result.mutable_group() = std::move(found);
    } else {
      *result.mutable_error() = room.overflow();
    }
  }
  return response;
}

Result<v1::ListGroupsResponse> Registrar::list_groups(const Caller& caller,
                                                      const v1::ListGroupsRequest& request) const {
  SMGATE_ASSIGN(Page page, page_of(request));
  const Directory& directory = caller.tenant->directory();
  v1::ListGroupsResponse response;
  const auto add = [&](const Group& group) {
    return !sees(caller, group) || page.add(describe(group), *response.mutable_groups());
  };
  if (caller.device) {
    for (const GroupRef& group : directory.groups_of(caller.device->address.user())) {
      if (group->id > page.after && !add(*group)) break;
    }
  } else {
    directory.visit_groups_after(page.after, add);
  }
  if (page.is_full) response.set_next_page_token(to_hex(response.groups().rbegin()->id()));
  return response;
}

}  // namespace smgate::gateway
