#pragma once

// A spreadsheet of users and devices, saved as CSV; docs/formats.md lists its columns.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"

namespace smgate::formats {

struct UserRow {
  size_t line = 0;
  std::string user;
  std::string device;
  bool gateway_custody = false;
  /// Both or neither, and neither with gateway custody.
  std::optional<engine::PublicKey> signing_key{}, encryption_key{};

  /// A device that holds its own keys cannot be made without them.
  bool has_device() const { return gateway_custody || signing_key; }
};

struct UserTable {
  std::vector<UserRow> rows;       ///< The good ones, in order.
  std::vector<Error> mistakes;     ///< One for each other row. Its message starts "line N: ".
  std::vector<std::string> notes;  ///< What was assumed or ignored.
};

/// Fails with BAD_TEXT if the file is not text or has no usable header.
Result<UserTable> read_user_table(const engine::Engine& engine, ByteView file,
                                  std::string_view default_device);

}  // namespace smgate::formats
