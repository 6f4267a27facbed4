#pragma once

#include <mutex>

#include "engine/engine.h"
#include "sdk/cpp/internal/device_file.h"
#include "sdk/cpp/internal/login.h"

namespace smgate::sdk::internal {

/// A device's keys, which this process or another may rotate at any time. Thread-safe.
class Keyring {
 public:
  using Keys = std::shared_ptr<const DeviceFile>;

  Keyring(engine::Engine engine, std::filesystem::path folder, DeviceFile file)
      : engine_(std::move(engine)),
        folder_(std::move(folder)),
        keys_(std::make_shared<const DeviceFile>(std::move(file))) {}

  /// As they were last read or written.
  Keys keys() const;
  Result<Keys> reload();

  /// One attempt, which finishes an enrolment or a rotation whose answer was lost.
  Result<Session> log_in(const Channel& channel);

  /// Makes and syncs the next keys, unless an unfinished rotation has left some.
  Result<v1::RotateKeysRequest> prepare_rotation();
  /// Makes the next keys current if this is their signing key.
  Status finish_rotation(ByteView signing_key);

 private:
  /// Reads, changes and writes the file, shutting out other threads and processes that would.
  Result<Keys> update(const std::function<Status(DeviceFile&)>& change);
  Keys remember(DeviceFile file);

  const engine::Engine engine_;
  const std::filesystem::path folder_;

  mutable std::mutex mutex_;  ///< Guards `keys_`.
  Keys keys_;
};

}  // namespace smgate::sdk::internal
