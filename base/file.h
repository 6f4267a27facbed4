#pragma once

#include <filesystem>

#include "base/bytes.h"
#include "base/result.h"

namespace smgate {

inline constexpr Reason kFileError{Code::kFailedPrecondition, "FILE_ERROR"};

Result<Bytes> read_file(const std::filesystem::path& path);

enum class IfExists { kFail, kReplace };

/// Writes a file that only its owner can read, and syncs it. After a crash it is whole or as
/// before.
Status write_private_file(const std::filesystem::path& path, ByteView content, IfExists if_exists);

}  // namespace smgate
