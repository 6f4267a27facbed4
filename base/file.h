#pragma once

#include <cerrno>
#include <filesystem>

#include "base/bytes.h"
#include "base/reasons.h"

namespace smgate {

using reason::kFileError;

/// A FILE_ERROR that says "Cannot VERB PATH", and why.
Error cannot(const std::string& verb, const std::filesystem::path& path,
             const std::error_code& cause = {errno, std::generic_category()});

/// Makes the names in a folder durable.
Status sync_folder(const std::filesystem::path& folder);

Result<Bytes> read_file(const std::filesystem::path& path);

/// Without the white space that an editor or `echo` leaves at its end.
Result<Bytes> read_trimmed_file(const std::filesystem::path& path);

/// The running program's own file. Empty if the system does not say.
std::filesystem::path this_program();

enum class IfExists { kFail, kReplace };

/// Writes a file that only its owner can read, and syncs it. After a crash it is whole or as
/// before.
Status write_private_file(const std::filesystem::path& path, ByteView content, IfExists if_exists);

}  // namespace smgate
