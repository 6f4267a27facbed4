#pragma once

// Sizes and times, as the configuration file and the command line spell them.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace smgate::gateway {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;
inline constexpr uint64_t kTiB = 1024 * kGiB;

struct Unit {
  std::string_view name;  ///< Empty for a bare number.
  uint64_t factor;
};
/// From the smallest, whose factor is 1.
using Units = std::span<const Unit>;

inline constexpr std::array kNoUnits{Unit{"", 1}};
inline constexpr std::array kByteUnits{Unit{"", 1},       Unit{"B", 1},      Unit{"KiB", kKiB},
                                       Unit{"MiB", kMiB}, Unit{"GiB", kGiB}, Unit{"TiB", kTiB}};
inline constexpr std::array kTimeUnits{Unit{"s", 1}, Unit{"m", 60}, Unit{"h", 3600},
                                       Unit{"d", 86'400}};

/// A whole number and one of the units, perhaps with a space between. Zero needs no unit. Fails
/// with TOO_LARGE above `most`, and otherwise with BAD_REQUEST.
Result<uint64_t> parse_quantity(std::string_view text, Units units, uint64_t most = UINT64_MAX);

/// In the largest unit that divides it.
std::string spell_quantity(uint64_t value, Units units, std::string_view gap = " ");
/// The same, in quotes if it has a unit.
std::string spell_as_toml(uint64_t value, Units units);

}  // namespace smgate::gateway
