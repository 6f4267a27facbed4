#pragma once

#include <algorithm>
#include <string_view>

namespace smgate {

/// For A to Z alone, whatever the locale.
constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

/// Whether `text` holds `wanted`, whatever the case of A to Z. Every text holds the empty one.
constexpr bool mentions(std::string_view text, std::string_view wanted) {
  return wanted.empty() || !std::ranges::search(text, wanted, {}, lower_case, lower_case).empty();
}

}  // namespace smgate
