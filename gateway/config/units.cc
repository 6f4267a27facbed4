#include "gateway/config/units.h"

#include <algorithm>
#include <charconv>

#include "base/reasons.h"

namespace smgate::gateway {

Result<uint64_t> parse_quantity(std::string_view text, Units units, uint64_t most) {
  if (text == "0") return uint64_t{0};
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string_view name = text.substr(static_cast<size_t>(end - text.data()));
  if (name.size() > 1 && name.starts_with(' ')) name.remove_prefix(1);
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (error == std::errc::invalid_argument || unit == units.end()) {
    return reason::kBadRequest("\"" + std::string(text) + "\" is not a whole number and a unit.");
  }
  if (error != std::errc() || number > most / unit->factor) {
    return reason::kTooLarge("\"" + std::string(text) + "\" is too large.");
  }
  return number * unit->factor;
}

std::string spell_quantity(uint64_t value, Units units, std::string_view gap) {
  if (value == 0) return "0";
  Unit best = units.front();
  for (const Unit& unit : units) {
    if (unit.factor > best.factor && value % unit.factor == 0) best = unit;
  }
  std::string text = std::to_string(value / best.factor);
  if (!best.name.empty()) text.append(gap).append(best.name);
  return text;
}

std::string spell_as_toml(uint64_t value, Units units) {
  const std::string text = spell_quantity(value, units);
  return text == std::to_string(value) ? text : "\"" + text + "\"";
}

}  // namespace smgate::gateway
