#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace smgate {

/// Lower case.
std::string to_hex(ByteView bytes);

/// Either case. Empty on an odd length or any other character.
std::optional<Bytes> from_hex(std::string_view text);

}  // namespace smgate
