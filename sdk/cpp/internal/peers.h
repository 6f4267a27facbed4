#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "base/file.h"
#include "engine/engine.h"
#include "sdk/cpp/directory.h"

namespace smgate::sdk::internal {

using Peer = std::shared_ptr<const v1::User>;

/// Null if the user has no such device.
const v1::Device* find_device(const v1::User& user, std::string_view name);

/// The users that a device has pinned, its own among them. Each is a serialised smgate.v1.User in a
/// file of its own, which is replaced whole, so processes need no lock to share them. Thread-safe.
class Peers {
 public:
  Peers(engine::Engine engine, const std::filesystem::path& device_folder, Directory directory,
        bool trust_directory)
      : engine_(std::move(engine)),
        folder_(device_folder / "pins"),
        directory_(std::move(directory)),
        trust_directory_(trust_directory) {}

  /// The pin. Only a user that has none yet costs a call to the directory.
  Result<Peer> get(const std::string& user);

  /// Compares the pin with the directory. PEER_CHANGED if they differ, unless it is trusted.
  Result<Peer> refresh(const std::string& user);

  /// The pin as it is on disk, or null.
  Result<Peer> load(const std::string& user);

  Status pin(const v1::User& user, IfExists if_exists = IfExists::kReplace);

 private:
  std::filesystem::path path_of(const std::string& user) const;
  Peer remember(v1::User user);

  const engine::Engine engine_;
  const std::filesystem::path folder_;
  const Directory directory_;
  const bool trust_directory_;

  std::mutex mutex_;
  std::map<std::string, Peer> cache_;
};

}  // namespace smgate::sdk::internal
