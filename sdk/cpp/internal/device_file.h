#pragma once

#include <filesystem>

#include "base/file.h"
#include "sdk/cpp/connection.h"
#include "sdk/cpp/internal/open_file.h"

namespace smgate::sdk::internal {

/// The keys of a rotation that the gateway may or may not have taken.
struct NextKeys {
  engine::KeyPair signing;
  engine::KeyPair encryption;
  Bytes endorsement{};
};

/// The part of a device's folder that says who it is.
struct DeviceFile {
  Identity identity;
  v1::Contact contact;
  Bytes invitation_code{};  ///< Set until the gateway has confirmed the enrolment.
  std::vector<engine::PrivateKey> retired{};  ///< Encryption keys, from version 1.
  Bytes retired_public_keys{};  ///< The signing and then the encryption key of each of those.
  std::optional<NextKeys> next{};

  /// `retired_public_keys`, and then the current pair.
  Bytes public_key_history() const;
  /// Null if the device has never had that version.
  const engine::PrivateKey* encryption_key(uint32_t version) const;
  /// Makes `next` current.
  void advance();

  static bool exists(const std::filesystem::path& folder);
  static Result<DeviceFile> read(const std::filesystem::path& folder);
  /// Makes the folder too, for its owner alone.
  Status write(const std::filesystem::path& folder, IfExists if_exists) const;
  /// Removes a device that still waits to enrol with this code, and its folder if that is then
  /// empty.
  static Status remove_unenrolled(const std::filesystem::path& folder, const Bytes& code);
  /// Whoever reads the file in order to replace it holds this lock meanwhile.
  static Result<OpenFile> lock(const std::filesystem::path& folder);
};

/// Makes one folder, for its owner alone, unless it is there.
Status make_private_folder(const std::filesystem::path& folder);

}  // namespace smgate::sdk::internal
