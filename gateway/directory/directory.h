#pragma once

#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "gateway/directory/user.h"
#include "gateway/store/vault.h"

namespace smgate::gateway {

/// One tenant's users, all in memory and all on disk. Thread-safe; `save` needs the tenant's turn.
class Directory {
 public:
  explicit Directory(Vault& vault) : vault_(vault) {}

  Status load();
  /// Adds or replaces users, all or none. Blocks until they are on disk.
  Status save(std::vector<User> users);

  Result<UserRef> user(std::string_view id) const;
  Result<DeviceRef> device(std::string_view user, std::string_view device) const;
  Result<DeviceRef> device(const v1::Address& address) const {
    return device(address.user(), address.device());
  }
  /// Null if there is none.
  DeviceRef owner_of(MailboxId mailbox) const;

  /// The devices that a message must cover: the addressee's, and the sender's other ones.
  Result<std::vector<DeviceRef>> audience(const v1::Address& sender,
                                          std::string_view addressee) const;

  /// Visits the users after `id`, in order, while `visit` returns true.
  void visit_after(std::string_view id, const std::function<bool(const User&)>& visit) const;

 private:
  void install(User user);

  Vault& vault_;
  mutable std::shared_mutex mutex_;  ///< Guards the three below.
  std::set<std::string, std::less<>> ids_;
  std::unordered_map<std::string_view, UserRef> users_;  ///< The keys point into `ids_`.
  std::unordered_map<MailboxId, DeviceRef> owners_;
};

}  // namespace smgate::gateway
