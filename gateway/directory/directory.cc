#include "gateway/directory/directory.h"

#include "base/reasons.h"
#include "envelope/header.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {
namespace {

Bytes group_record(const Group& group, uint64_t horizon) {
  records::Group record;
  record.set_id(group.id);
  record.mutable_members()->Add(group.members.begin(), group.members.end());
  record.set_deleted(group.deleted);
  record.set_revision(group.revision);
  record.set_horizon(horizon);
  return record.SerializeAsString();
}

GroupRef group_in(uint64_t id, const records::Group& record) {
  return std::make_shared<const Group>(Group{id,
                                             record.id(),
                                             {record.members().begin(), record.members().end()},
                                             record.deleted(),
                                             record.revision()});
}

}  // namespace

Directory::Directory(Vault& vault) : vault_(vault) {
  vault_.watch({RecordKind::kUser, RecordKind::kGroup}, std::bind_front(&Directory::take, this));
}

Status Directory::load() {
  SMGATE_TRY(vault_.load(RecordKind::kUser, [&](uint64_t id, ByteView bytes) -> Status {
    SMGATE_ASSIGN(User user, User::from_record(id, bytes));
    const std::unique_lock lock(mutex_);
    install(std::make_shared<const User>(std::move(user)));
    return {};
  }));
  SMGATE_TRY(vault_.load(RecordKind::kGroup, [&](uint64_t id, ByteView bytes) -> Status {
    SMGATE_ASSIGN(const auto record, parse_record<records::Group>(bytes));
    const std::unique_lock lock(mutex_);
    install(group_in(id, record));
    revisions_.horizon = std::max(revisions_.horizon, record.horizon());
    return {};
  }));
  return {};
}

Status Directory::save(std::vector<User> users, std::vector<Group> groups) {
  if (users.empty() && groups.empty()) return {};
  Revisions next = revisions();
  std::vector<RecordChange> changes;
  std::vector<Entry> entries;
  for (User& user : users) {
    user.revision = ++next.head;
    for (Device& device : user.devices) device.suspended = user.suspended;
    changes.push_back({RecordKind::kUser, user.record_id, user.to_record()});
    entries.emplace_back(std::make_shared<const User>(std::move(user)));
  }
  const std::vector<GroupRef> forgotten = surplus_tombstones(groups);
  for (const GroupRef& group : forgotten) {
    next.horizon = group->revision;
    changes.push_back({RecordKind::kGroup, group->record_id, std::nullopt});
  }
  for (Group& group : groups) {
    const std::shared_lock lock(mutex_);
    const auto before = groups_.find(group.id);
    group.record_id = before == groups_.end() ? random_id() : before->second->record_id;
    group.revision = ++next.head;
    changes.push_back({RecordKind::kGroup, group.record_id, group_record(group, next.horizon)});
    entries.emplace_back(std::make_shared<const Group>(std::move(group)));
  }
  SMGATE_TRY(vault_.write_all(std::move(changes)));
  {
    const std::unique_lock lock(mutex_);
    for (const GroupRef& group : forgotten) remove(group);
    for (const Entry& entry : entries) std::visit([this](const auto& one) { install(one); }, entry);
    revisions_ = next;
  }
  tell_watchers();
  return {};
}

Status Directory::take(std::span<const RecordChange> changes) {
  std::vector<Entry> entries;
  std::set<uint64_t> erased;  // Only groups ever are.
  uint64_t horizon = 0;
  for (const auto& [kind, id, value] : changes) {
    if (!value) {
      erased.insert(id);
    } else if (kind == RecordKind::kUser) {
      SMGATE_ASSIGN(User user, User::from_record(id, *value));
      entries.emplace_back(std::make_shared<const User>(std::move(user)));
    } else {
      SMGATE_ASSIGN(const auto record, parse_record<records::Group>(*value));
      entries.emplace_back(group_in(id, record));
      horizon = std::max(horizon, record.horizon());
    }
  }
  {
    const std::unique_lock lock(mutex_);
    for (auto at = groups_.begin(); !erased.empty() && at != groups_.end();) {
      const GroupRef group = (at++)->second;
      if (erased.erase(group->record_id) != 0) remove(group);
    }
    for (const Entry& entry : entries) std::visit([this](const auto& one) { install(one); }, entry);
    revisions_.horizon = std::max(revisions_.horizon, horizon);
  }
  tell_watchers();
  return {};
}

void Directory::tell_watchers() const {
  const std::scoped_lock lock(watchers_mutex_);
  for (Watcher* watcher : watchers_) watcher->on_change();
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

Result<UserRef> Directory::living_user(std::string_view id) const {
  SMGATE_ASSIGN(UserRef found, user(id));
  if (found->deleted) return reason::kUnknownUser("User \"" + found->id + "\" has been deleted.");
  return found;
}

size_t Directory::user_count() const {
  const std::shared_lock lock(mutex_);
  return users_.size();
}

size_t Directory::group_count() const {
  const std::shared_lock lock(mutex_);
  return groups_.size() - deleted_groups_.size();
}

std::vector<DeviceRef> Directory::archives() const {
  const std::shared_lock lock(mutex_);
  return archives_;
}

std::vector<MailboxId> Directory::deleted_mailboxes() const {
  const std::shared_lock lock(mutex_);
  return {deleted_mailboxes_.begin(), deleted_mailboxes_.end()};
}

Result<GroupRef> Directory::group(std::string_view id) const {
  {
    const std::shared_lock lock(mutex_);
    const auto found = groups_.find(id);
    if (found != groups_.end() && !found->second->deleted) return found->second;
  }
  SMGATE_TRY(envelope::check_name("group", id));
  return unknown_group(id);
}

std::vector<GroupRef> Directory::groups_of(std::string_view user) const {
  std::vector<GroupRef> groups;
  const std::shared_lock lock(mutex_);
  for (auto at = memberships_.lower_bound({user, {}});
       at != memberships_.end() && at->first == user; ++at) {
    groups.push_back(groups_.at(at->second));
  }
  return groups;
}

void Directory::visit_after(std::string_view id,
                            const std::function<bool(const User&)>& visit) const {
  const std::shared_lock lock(mutex_);
  for (auto at = ids_.upper_bound(id); at != ids_.end(); ++at) {
    if (!visit(*users_.at(*at))) return;
  }
}

void Directory::visit_groups_after(std::string_view id,
                                   const std::function<bool(const Group&)>& visit) const {
  const std::shared_lock lock(mutex_);
  for (auto at = groups_.upper_bound(id); at != groups_.end(); ++at) {
    if (!at->second->deleted && !visit(*at->second)) return;
  }
}

Directory::Revisions Directory::visit_since(uint64_t revision,
                                            const std::function<bool(const Entry&)>& visit) const {
  const std::shared_lock lock(mutex_);
  auto at = history_.upper_bound(revision);
  while (at != history_.end() && visit(at->second)) ++at;
  return revisions_;
}

Directory::Revisions Directory::revisions() const {
  const std::shared_lock lock(mutex_);
  return revisions_;
}

void Directory::watch(Watcher& watcher) const {
  const std::scoped_lock lock(watchers_mutex_);
  watchers_.insert(&watcher);
}

void Directory::unwatch(Watcher& watcher) const {
  const std::scoped_lock lock(watchers_mutex_);
  watchers_.erase(&watcher);
}

std::vector<GroupRef> Directory::surplus_tombstones(const std::vector<Group>& replaced) const {
  if (replaced.empty()) return {};
  std::set<std::string_view> spared;
  for (const Group& group : replaced) spared.insert(group.id);
  const auto added = static_cast<size_t>(std::ranges::count(replaced, true, &Group::deleted));

  std::vector<GroupRef> surplus;
  const std::shared_lock lock(mutex_);
  for (const auto& [revision, group] : deleted_groups_) {
    if (deleted_groups_.size() + added - surplus.size() <= kMaxDeletedGroups) break;
    if (!spared.contains(group->id)) surplus.push_back(group);
  }
  return surplus;
}

void Directory::install(const UserRef& user) {
  UserRef& slot = users_[*ids_.insert(user->id).first];
  if (slot) history_.erase(slot->revision);
  slot = user;
  history_[user->revision] = user;
  revisions_.head = std::max(revisions_.head, user->revision);

  std::erase_if(archives_, [&](const auto& device) { return device->address.user() == user->id; });
  for (const Device& device : user->devices) {
    owners_[device.mailbox] = DeviceRef(user, &device);
    if (device.archive) archives_.emplace_back(user, &device);
    if (device.deleted) deleted_mailboxes_.insert(device.mailbox);
  }
}

void Directory::install(const GroupRef& group) {
  if (const auto before = groups_.find(group->id); before != groups_.end()) {
    remove(GroupRef(before->second));
  }
  groups_[group->id] = group;
  history_[group->revision] = group;
  revisions_.head = std::max(revisions_.head, group->revision);
  if (group->deleted) deleted_groups_[group->revision] = group;
  for (const std::string& member : group->members) memberships_.emplace(member, group->id);
}

void Directory::remove(const GroupRef& group) {
  for (const std::string& member : group->members) memberships_.erase({member, group->id});
  deleted_groups_.erase(group->revision);
  history_.erase(group->revision);
  groups_.erase(group->id);
}

}  // namespace smgate::gateway
