#pragma once

#include <span>
#include <vector>

#include "sdk/cpp/connection.h"

namespace smgate::sdk {

/// With either of these the users go in one request, of at most 100,000 and Limits.max_batch_bytes,
/// and a result that is not an error has only the user's id.
struct PutOptions {
  bool all_or_nothing = false;  ///< If one fails, the others fail with ABORTED_WITH_BATCH.
  bool dry_run = false;         ///< Stores nothing.
};

/// One tenant's users, devices, public keys and groups. Any of the tenant's connections may look
/// things up; the rest takes a backend with SCOPE_DIRECTORY, or the operator. A call that takes a
/// span gives one result for each item, in order. Thread-safe.
class Directory {
 public:
  using Names = std::vector<std::string>;

  /// Only the operator names the `tenant`; any other token belongs to one.
  explicit Directory(Connection connection, std::string tenant = {})
      : connection_(std::move(connection)), tenant_(std::move(tenant)) {}

  /// Creates the users and devices that do not exist yet.
  std::vector<Result<v1::User>> put_users(std::span<const v1::UserSpec> users,
                                          const PutOptions& options = {}) const;
  Result<v1::User> put_user(const v1::UserSpec& user) const;

  std::vector<Result<v1::User>> look_up(std::span<const std::string> users) const;
  Result<v1::User> look_up(const std::string& user) const;

  /// All of them, in order of id.
  Result<std::vector<v1::User>> list_users() const;

  /// Creates the user if need be, with a device whose keys the gateway makes and holds.
  Result<v1::User> add_held_device(const Address& device) const;

  /// Creates the user if need be, and invites a device that will hold its own keys.
  Result<v1::Invitation> add_invited_device(const Address& device,
                                            std::chrono::seconds lifetime = {}) const;

  /// Lets a new device of an existing user enrol, once. With no `lifetime` it lasts seven days.
  Result<v1::Invitation> invite(const Address& device, std::chrono::seconds lifetime = {}) const;

  /// Shuts a device out for good, or withdraws its invitation.
  Status revoke(const Address& device) const;

  /// Carries a request from `Device::prepare_rotation`.
  Result<v1::User> rotate_keys(const v1::RotateKeysRequest& request) const;
  /// Has the gateway make new keys for a device in its custody.
  Result<v1::User> rotate_held_keys(const Address& device) const;

  /// A suspended user can neither log in nor send, and still gets mail.
  std::vector<Result<v1::User>> suspend_users(std::span<const std::string> users) const;
  std::vector<Result<v1::User>> resume_users(std::span<const std::string> users) const;
  /// Removes their waiting mail and held keys, for good. It succeeds for a user who never was.
  std::vector<Status> delete_users(std::span<const std::string> users) const;

  /// An archive gets a copy of every durable message of the tenant.
  Result<v1::User> set_archive(const Address& device, bool archive) const;
  /// The users that have archives, in order of id.
  Result<std::vector<v1::User>> look_up_archives() const;

  /// Creates the groups, or replaces their members.
  std::vector<Result<v1::Group>> put_groups(std::span<const v1::Group> groups) const;
  Result<v1::Group> put_group(const std::string& group, const Names& members) const;
  /// All of the changes, or none.
  Result<v1::Group> change_members(const std::string& group, const Names& add,
                                   const Names& remove) const;
  std::vector<Status> delete_groups(std::span<const std::string> groups) const;

  /// A device sees only the groups that its user is in.
  std::vector<Result<v1::Group>> look_up_groups(std::span<const std::string> groups) const;
  Result<v1::Group> look_up_group(const std::string& group) const;
  Result<std::vector<v1::Group>> list_groups() const;

  /// Hands over what has changed since `cursor`, which is everything if that is empty, and then
  /// each change as it comes. Keep a page's cursor once it is handled. The handler's error ends the
  /// call.
  Status watch(const std::string& cursor,
               const std::function<Status(const v1::WatchDirectoryResponse&)>& on_changes,
               const Until& until = {}) const;

 private:
  Connection connection_;
  std::string tenant_;
};

}  // namespace smgate::sdk
