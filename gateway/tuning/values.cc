#include "gateway/tuning/values.h"

#include <algorithm>

#include "base/reasons.h"

namespace smgate::gateway::tune {

Values values_in(Config config) {
  Values values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = kTunables[i].in(config);
  return values;
}

Config with_values(Config config, const Values& values) {
  for (size_t i = 0; i < values.size(); ++i) kTunables[i].in(config) = values[i];
  return config;
}

Result<size_t> index_of(std::string_view key) {
  const auto* found = std::ranges::find(kTunables, key, &Tunable::key);
  if (found != kTunables.end()) return static_cast<size_t>(found - kTunables.begin());
  std::string keys;
  for (const Tunable& setting : kTunables) {
    keys += (keys.empty() ? "" : ", ") + std::string(setting.key);
  }
  // The key may be anything, and the message may reach a log or a terminal.
  const bool is_plain = key.size() <= 64 && std::ranges::all_of(key, [](char letter) {
                          return letter >= ' ' && letter <= '~';
                        });
  return reason::kBadSetting((is_plain ? '"' + std::string(key) + '"' : std::string("That")) +
                             " is not a live setting. These are: " + keys + ".");
}

Status check_value(size_t index, uint64_t value) {
  const Tunable& setting = kTunables[index];
  if (setting.allows(value)) return {};
  const std::string step =
      setting.step == 1 ? "" : "a multiple of " + std::to_string(setting.step) + " ";
  return reason::kBadSetting(std::string(setting.key) + " must be " + step + "from " +
                             spell(index, setting.low) + " to " + spell(index, setting.high) +
                             ", not " + spell(index, value) + ".");
}

std::string spell(size_t index, uint64_t value) {
  return spell_quantity(value, kTunables[index].units());
}

std::string to_toml(const Values& values) {
  std::string toml;
  std::string_view last_section;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string_view key = kTunables[i].key;
    const std::string_view section = key.substr(0, key.find('.'));
    if (section != last_section) toml += (i == 0 ? "[" : "\n[") + std::string(section) + "]\n";
    last_section = section;
    toml += std::string(key.substr(section.size() + 1)) + " = " +
            spell_as_toml(values[i], kTunables[i].units()) + "\n";
  }
  return toml;
}

}  // namespace smgate::gateway::tune
