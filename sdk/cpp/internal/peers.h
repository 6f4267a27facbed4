#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "base/file.h"
#include "engine/engine.h"
#include "sdk/cpp/directory.h"

namespace smgate::sdk::internal {

using Peer = std::shared_ptr<const v1::User>;

/// What a device's pins are kept in, and judged by.
struct Pinning {
  engine::Engine engine;
  std::filesystem::path folder;  ///< The device's.
  std::string tenant;
  Directory directory;
  bool trust_directory = false;
};

/// The users that a device has pinned, its own among them. Each is a serialised smgate.v1.User in a
/// file of its own, which is replaced whole, so processes need no lock to share them. Thread-safe.
class Peers {
 public:
  explicit Peers(const Pinning& pinning) : pinning_(pinning), folder_(pinning.folder / "pins") {}

  /// The pins. Only users that have none yet cost a call to the directory.
  Result<std::vector<Peer>> get(std::span<const std::string> users);
  Result<Peer> get(const std::string& user);

  /// Has `learn` judge what the directory now lists of each user. Gives the first failure.
  Status refresh(std::span<const std::string> users);
  Status refresh(const std::string& user) { return refresh({&user, 1}); }

  /// Pins a user who has no pin, and follows endorsed rotations. Any other change is PEER_CHANGED,
  /// unless the directory is trusted.
  Status learn(const v1::User& listed);

  /// The pin as it is on disk, or null.
  Result<Peer> load(const std::string& user);

  Status pin(const v1::User& user, IfExists if_exists = IfExists::kReplace);

 private:
  std::filesystem::path path_of(const std::string& user) const;
  Peer recall(const std::string& user);
  Peer remember(v1::User user);

  const Pinning& pinning_;
  const std::filesystem::path folder_;

  std::mutex mutex_;
  std::map<std::string, Peer> cache_;
};

}  // namespace smgate::sdk::internal
