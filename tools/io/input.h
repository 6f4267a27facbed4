#pragma once

#include <string>

#include "base/bytes.h"
#include "base/result.h"

namespace smgate::tools {

/// All of a file, or of stdin for `-`, to send as one message. It stops reading at the `limit`.
Result<Bytes> read_message(const std::string& name, size_t limit);

}  // namespace smgate::tools
