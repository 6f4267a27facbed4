#pragma once

#include <optional>

#include "gateway/config/tunables.h"

namespace smgate::gateway::tune {

/// A value for each live setting, in the order of `kTunables`.
using Values = std::array<uint64_t, knob::kCount>;

Values values_in(Config config);
Config with_values(Config config, const Values& values);

/// BAD_SETTING, with the keys that there are, if `key` is none of them.
Result<size_t> index_of(std::string_view key);
/// BAD_SETTING, with the bounds, unless the setting may have that value.
Status check_value(size_t index, uint64_t value);

/// "256", or "8 MiB".
std::string spell(size_t index, uint64_t value);
/// As sections of a configuration file.
std::string to_toml(const Values& values);

}  // namespace smgate::gateway::tune
