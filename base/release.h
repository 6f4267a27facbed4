#pragma once

#include <string_view>

namespace smgate {

/// CMakeLists.txt takes the project's version from this line.
inline constexpr std::string_view kRelease = "1.0.0";

}  // namespace smgate
