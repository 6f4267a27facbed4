#pragma once

// What `tune` and its subcommands take.

#include "tools/cli/commands.h"

namespace smgate::tools {

struct TuneArguments {
  AdminArguments admin;  ///< How to reach the gateway, and --json.
  bool data_is_named = false;

  std::string config;
  double p99_ms = 0;
  uint32_t duration_seconds = 0;
  std::vector<std::string> sizes;  ///< SIZE or SIZE:SHARE.
  std::optional<double> fan_out;
  std::optional<double> gateway_custody;
  bool apply = false;
  std::string out;

  bool toml = false;
  std::vector<std::string> settings;  ///< KEY=VALUE, or KEY.
  uint64_t change = 0;
};

Status auto_tune(const TuneArguments& arguments);
Status cancel_auto_tune(const TuneArguments& arguments);

Status show_settings(const TuneArguments& arguments);
Status set_settings(const TuneArguments& arguments);
Status reset_settings(const TuneArguments& arguments);
Status list_setting_changes(const TuneArguments& arguments);
Status undo_setting_change(const TuneArguments& arguments);

/// As the file would have it. Any key will do, since the gateway may be a later release.
std::string spell_setting(const std::string& key, uint64_t value);

}  // namespace smgate::tools
