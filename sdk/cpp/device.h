#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sdk/cpp/attachments.h"
#include "sdk/cpp/changes.h"
#include "sdk/cpp/connection.h"

namespace smgate::sdk {

struct DeviceOptions {
  ConnectionOptions connection{};
  /// Accepts every change in a peer's devices, so whoever controls the directory can add a reader.
  bool trust_directory = false;
  /// Opens the copies of other people's mail that an archive gets, and mail that has expired.
  bool archive = false;
};

/// A device that holds its own keys, so that the gateway cannot read its mail. It lives in a
/// private folder, which several processes may use at once, though only one to receive. It connects
/// when it has to. Thread-safe, and a handler may call `send`.
///
/// It pins each user's devices, keys and custody at first use, its own user's too, and the tenant's
/// archives at the first send. It follows a rotation that a pinned key has endorsed. After any
/// other change, sending gives PEER_CHANGED, and mail signed by a new key waits, until the
/// application calls `pin` or `pin_archives`.
class Device {
 public:
  /// Makes keys, saves them in `folder`, and then enrols them. If that is cut short, this or `load`
  /// finishes it with the same keys.
  static Result<Device> enrol(const std::filesystem::path& folder, std::string_view invitation,
                              const DeviceOptions& options = {});

  /// Saves a device that a backend registers. With no `contact` it only seals and opens.
  static Result<Device> create(const std::filesystem::path& folder, const Identity& identity,
                               const v1::Contact& contact = {}, const DeviceOptions& options = {});

  static Result<Device> load(const std::filesystem::path& folder,
                             const DeviceOptions& options = {});

  Device(Device&&) noexcept;
  Device& operator=(Device&&) noexcept;
  ~Device();

  /// With the keys that are current.
  Identity identity() const;
  /// What peers are shown of this device's keys. It changes with each rotation.
  Result<std::string> fingerprint() const;
  const Connection& connection() const;
  Attachments attachments() const;

  /// Seals each message for the addressees' devices, this user's others and the archives, and
  /// returns once the gateway has each on disk or has refused it. One result for each, in order.
  std::vector<Result<Sent>> send(std::span<const Outgoing> messages);
  Result<Sent> send(const Outgoing& message);

  /// Opens mail as it comes and hands it over, once for each message. When it returns without an
  /// error, its acknowledgements are on the gateway's disk.
  Status receive(const Handlers& handlers, const Until& until = {});

  /// Replaces both keys, and keeps the old encryption key for mail that is sealed to it. The new
  /// ones are on disk first, so if it is cut short, calling it again finishes the same rotation.
  Status rotate_keys();

  /// What this device has pinned of a user, if anything.
  Result<std::optional<v1::User>> pinned(const std::string& user);
  /// Trusts exactly these devices of a user from now on. `Directory::look_up` gives today's.
  /// A pinned archive of that user stays one only if the listing bears it out.
  Status pin(const v1::User& user);

  Result<std::optional<std::vector<v1::User>>> pinned_archives();
  /// Seals for exactly these archives from now on. `Directory::look_up_archives` gives today's.
  Status pin_archives(std::span<const v1::User> users);

  // These judge a listing as if this device had fetched it: they pin at first use, follow endorsed
  // rotations, and give PEER_CHANGED for anything else.
  Status learn(const v1::User& user);
  Status learn_archives(std::span<const v1::User> users);
  /// Members are not pinned, and are remembered only in memory.
  void learn(const v1::Group& group);

  // The halves of `send`, `receive` and `rotate_keys` that need no connection once the users,
  // groups and archives are known, for when an Outbox, a Feed and a Directory do the rest, here or
  // in a backend.

  std::vector<Result<v1::Envelope>> seal(std::span<const Outgoing> messages);
  /// Gives the acknowledgements to carry back.
  Result<std::vector<v1::Ack>> open(std::span<const v1::Delivery> deliveries,
                                    const Handlers& handlers);
  Result<v1::RotateKeysRequest> prepare_rotation();
  /// Takes this device's user, as `Directory::rotate_keys` gave it, and starts to use the new keys.
  Status finish_rotation(const v1::User& user);

 private:
  struct State;
  explicit Device(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace smgate::sdk
