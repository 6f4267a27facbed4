#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "gateway/directory/group.h"
#include "gateway/directory/user.h"
#include "gateway/store/vault.h"

namespace smgate::gateway {

/// One tenant's users and groups, all in memory and all on disk. Thread-safe; `save` needs the
/// tenant's turn.
///
/// Whatever is saved gets the next revision number. So the directory, in order of revision, is its
/// own history, and no log has to be kept beside it.
class Directory {
 public:
  /// The history forgets all but this many deleted groups.
  static constexpr size_t kMaxDeletedGroups = 4096;

  using Entry = std::variant<UserRef, GroupRef>;

  struct Revisions {
    uint64_t horizon = 0;  ///< Deletions up to here may have been forgotten.
    uint64_t head = 0;
  };

  class Watcher {
   public:
    virtual ~Watcher() = default;
    /// Called after each change, on its thread. It must only enqueue.
    virtual void on_change() = 0;
  };

  explicit Directory(Vault& vault);

  Status load();
  /// Adds or replaces users and groups, all or none. Blocks until they are on disk.
  Status save(std::vector<User> users, std::vector<Group> groups = {});

  /// These find what is left of deleted users too.
  Result<UserRef> user(std::string_view id) const;
  Result<DeviceRef> device(std::string_view user, std::string_view device) const;
  Result<DeviceRef> device(const v1::Address& address) const {
    return device(address.user(), address.device());
  }
  /// Null if there is none.
  DeviceRef owner_of(MailboxId mailbox) const;
  /// UNKNOWN_USER if it has been deleted.
  Result<UserRef> living_user(std::string_view id) const;

  /// Deleted ones included, since they are kept.
  size_t user_count() const;
  size_t group_count() const;

  std::vector<DeviceRef> archives() const;
  std::vector<MailboxId> deleted_mailboxes() const;

  Result<GroupRef> group(std::string_view id) const;
  std::vector<GroupRef> groups_of(std::string_view user) const;

  // These go in order while `visit` returns true. It must not call the directory.
  void visit_after(std::string_view id, const std::function<bool(const User&)>& visit) const;
  void visit_groups_after(std::string_view id,
                          const std::function<bool(const Group&)>& visit) const;
  /// Returns the revisions as they stood during the visit.
  Revisions visit_since(uint64_t revision, const std::function<bool(const Entry&)>& visit) const;

  Revisions revisions() const;
  void watch(Watcher& watcher) const;
  /// `watcher` is not called once this has returned.
  void unwatch(Watcher& watcher) const;

 private:
  /// Takes in what other gateways have saved, all at once, so that watchers see it in order.
  Status take(std::span<const RecordChange> changes);
  void tell_watchers() const;
  /// The oldest deleted groups that are over the limit, leaving out those being `replaced`.
  std::vector<GroupRef> surplus_tombstones(const std::vector<Group>& replaced) const;
  // These need `mutex_`.
  void install(const UserRef& user);
  void install(const GroupRef& group);
  void remove(const GroupRef& group);

  Vault& vault_;

  mutable std::shared_mutex mutex_;  ///< Guards all down to `revisions_`.
  std::set<std::string, std::less<>> ids_;
  /// The keys point into `ids_`.
  boost::unordered_flat_map<std::string_view, UserRef, std::hash<std::string_view>> users_;
  boost::unordered_flat_map<MailboxId, DeviceRef> owners_;
  std::vector<DeviceRef> archives_;
  std::set<MailboxId> deleted_mailboxes_;
  std::map<std::string_view, GroupRef> groups_;  ///< The keys point into the groups.
  std::set<std::pair<std::string_view, std::string_view>> memberships_;  ///< User, group; likewise.
  std::map<uint64_t, GroupRef> deleted_groups_;                          ///< By revision.
  std::map<uint64_t, Entry> history_;
  Revisions revisions_;

  mutable std::mutex watchers_mutex_;  ///< Guards `watchers_`.
  mutable std::set<Watcher*> watchers_;
};

}  // namespace smgate::gateway
