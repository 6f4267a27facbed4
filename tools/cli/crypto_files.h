#pragma once

// The files that the commands of crypto.h read and write.

#include "engine/engine.h"
#include "formats/keys.h"
#include "formats/wiped.h"
#include "tools/cli/crypto.h"

namespace smgate::tools {

/// All of a file. Only one of a command's files can be stdin.
Result<Bytes> load(const std::string& name, size_t limit = size_t{1} << 30);

/// The first line of a file.
Result<formats::Wiped> load_password(const std::string& name);

Result<formats::Key> load_key(const engine::Engine& engine, const CryptoArguments& arguments);
Result<engine::KeyPair> load_private_key(const engine::Engine& engine,
                                         const CryptoArguments& arguments);

enum class Readers { kAnyone, kOwner };

/// Replaces any file but the command's key. Bytes that would upset a terminal are not shown on one.
Status save(const CryptoArguments& arguments, const std::string& name, ByteView content,
            Readers readers);

/// The one of `values` that `name_of` spells so.
template <class Enum>
std::optional<Enum> spelled(std::string_view name, std::initializer_list<Enum> values) {
  for (const Enum value : values) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

/// Binary, unless it is "hex" or "base64".
formats::Encoding encoding_called(std::string_view name);

/// Text ends with a line end.
Bytes as_file(ByteView bytes, formats::Encoding encoding);

}  // namespace smgate::tools
