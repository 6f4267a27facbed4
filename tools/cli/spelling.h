#pragma once

// What the commands' spellings share. For main.cc alone: CLI11 is slow to compile.

#include <CLI/CLI.hpp>
#include <charconv>
#include <functional>

#include "base/reasons.h"
#include "gateway/config/units.h"

namespace smgate::tools {

/// Adds a subcommand with its name, summary, example and action.
using AddCommand = std::function<CLI::App&(CLI::App&, const std::string&, const std::string&,
                                           const std::string&, std::function<Status()>)>;

inline std::string path_of(const CLI::App* command) {
  const CLI::App* parent = command->get_parent();
  return (parent != nullptr ? path_of(parent) + " " : "") + command->get_name();
}

/// A whole number within bounds. CLI11 alone would take "-1" as the largest unsigned number.
inline CLI::Validator between(int64_t least, int64_t most) {
  const auto check = [=](const std::string& text) -> std::string {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool decimal = error == std::errc() && *end == '\0' && std::to_string(value) == text;
    if (decimal && value >= least && value <= most) return {};
    return "\"" + text + "\" is not a whole number from " + std::to_string(least) + " to " +
           std::to_string(most);
  };
  return {check, ""};
}

/// Multiplies out a whole number and its unit. `examples` are for the error.
inline CLI::Validator with_unit(gateway::Units units, uint64_t most, const std::string& examples) {
  const auto convert = [=](std::string& text) -> std::string {
    const Result<uint64_t> value = gateway::parse_quantity(text, units, most);
    if (!value) {
      const bool is_too_large = value.error().is(reason::kTooLarge);
      return "\"" + text + (is_too_large ? "\" is too large" : "\" is not like " + examples);
    }
    text = std::to_string(*value);
    return {};
  };
  return {convert, ""};
}

inline CLI::Validator as_bytes() {
  return with_unit(gateway::kByteUnits, INT64_MAX, "4096, 512KiB, 10MiB, 8GiB or 1TiB");
}

inline CLI::Validator as_seconds() {
  return with_unit(gateway::kTimeUnits, UINT32_MAX, "90s, 15m, 12h or 30d");
}

template <class Target>
CLI::Option* positional(CLI::App& command, const char* name, Target& target, const char* help) {
  return command.add_option(name, target, help)->required()->type_name("");
}

inline void add_json(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Report as JSON");
}

/// How to reach the gateway as its operator. Gives `--data`.
inline CLI::Option* add_gateway_options(CLI::App& command, std::string& data,
                                        std::string& credential) {
  CLI::Option* folder =
      command.add_option("--data", data, "The gateway's data folder (./smgate-data)");
  command.add_option("--credential", credential, "Use this in place of its operator.json")
      ->type_name("FILE");
  return folder->type_name("DIR");
}

inline void add_custody(CLI::App& command, std::string& custody, const std::string& help) {
  command.add_option("--custody", custody, help + " (device)")
      ->check(CLI::IsMember({"device", "gateway"}).description(""))
      ->type_name("device|gateway");
}

}  // namespace smgate::tools
