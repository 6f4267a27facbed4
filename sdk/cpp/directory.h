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

/// One tenant's users, devices and public keys. Any of the tenant's connections may look users up;
/// the rest takes a backend with SCOPE_DIRECTORY, or the operator. Thread-safe.
class Directory {
 public:
  /// Only the operator names the `tenant`; any other token belongs to one.
  explicit Directory(Connection connection, std::string tenant = {})
      : connection_(std::move(connection)), tenant_(std::move(tenant)) {}

  /// Creates the users and devices that do not exist yet. One result for each, in order.
  std::vector<Result<v1::User>> put_users(std::span<const v1::UserSpec> users,
                                          const PutOptions& options = {}) const;
  Result<v1::User> put_user(const v1::UserSpec& user) const;

  /// One result for each, in order.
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

 private:
  Connection connection_;
  std::string tenant_;
};

}  // namespace smgate::sdk
