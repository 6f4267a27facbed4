#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sdk/cpp/connection.h"

namespace smgate::sdk {

struct DeviceOptions {
  ConnectionOptions connection{};
  /// Accepts every change in a peer's devices, so whoever controls the directory can add a reader.
  bool trust_directory = false;
};

/// A device that holds its own keys, so that the gateway cannot read its mail. It lives in a
/// private folder, which several processes may use at once, though only one to receive. It connects
/// when it has to. Thread-safe, and a handler may call `send`.
///
/// It pins each user's devices, keys and custody at first use, its own user's too. After a change,
/// sending gives PEER_CHANGED, and mail signed by a new key waits, until the application calls
/// `pin`.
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

  const Identity& identity() const;
  const Connection& connection() const;

  /// Seals each message for the addressee's devices and this user's others, and returns once the
  /// gateway has each on disk or has refused it. One result for each, in order.
  std::vector<Result<Sent>> send(std::span<const Outgoing> messages);
  Result<Sent> send(const Outgoing& message);

  /// Opens mail as it comes and hands it over, once for each message. When it returns without an
  /// error, its acknowledgements are on the gateway's disk.
  Status receive(const Handlers& handlers, const Until& until = {});

  /// What this device has pinned of a user, if anything.
  Result<std::optional<v1::User>> pinned(const std::string& user);
  /// Trusts exactly these devices of a user from now on. `Directory::look_up` gives today's.
  Status pin(const v1::User& user);

  // The halves of `send` and `receive` that need no connection once the users are pinned, for mail
  // that an Outbox and a Feed carry, here or in a backend.

  std::vector<Result<v1::Envelope>> seal(std::span<const Outgoing> messages);
  /// Gives the acknowledgements to carry back.
  Result<std::vector<v1::Ack>> open(std::span<const v1::Delivery> deliveries,
                                    const Handlers& handlers);

 private:
  struct State;
  explicit Device(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A short form of a device's two public keys, for people to compare: the first 12 bytes of their
/// SM3.
Result<std::string> fingerprint(ByteView signing_key, ByteView encryption_key);

/// What a person needs to know to accept a change, with the fingerprint of any new keys. Empty if
/// there is none.
std::vector<std::string> describe_changes(const v1::User& before, const v1::User& after);

}  // namespace smgate::sdk
