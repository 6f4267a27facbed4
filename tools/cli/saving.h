#pragma once

// Putting what has been received on disk, under names that a sender cannot abuse.

#include <filesystem>

#include "base/bytes.h"
#include "base/result.h"

namespace smgate::tools {

/// A path in `folder`, which it makes if need be, where nothing is yet. It is named as the sender
/// wished if that is harmless here, and otherwise after the `id`.
Result<std::filesystem::path> free_path_in(const std::filesystem::path& folder,
                                           const std::string& wished, ByteView id);

/// Mail is acknowledged once it is printed, and then a file behind stdout has the only copy.
Status sync_stdout();

}  // namespace smgate::tools
