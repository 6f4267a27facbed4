#pragma once

// The spellings and help of `tune`. For main.cc alone.

#include "tools/cli/spelling.h"
#include "tools/cli/tune.h"

namespace smgate::tools {

class TuneCommandLine {
 public:
  void add_to(CLI::App& app, AddCommand add) {
    add_ = std::move(add);
    CLI::App& tune = add_tuning(app, "tune", "Search for the fastest settings, or change them live",
                                " --p99 20 --apply", auto_tune);
    add_search_options(tune);
    add_tuning(tune, "show", "List the live settings, and where each comes from", "", show_settings)
        .add_flag("--toml", tune_.toml, "As a part of a configuration file")
        ->excludes("--json");
    positional(add_tuning(tune, "set", "Change settings, at once and for later starts",
                          " workers=8 batch_bytes=16MiB", set_settings),
               "SETTING", tune_.settings,
               "KEY=VALUE, as `show` lists them; the section is optional");
    positional(add_tuning(tune, "reset", "Go back to the file's values, or the defaults",
                          " workers", reset_settings),
               "KEY", tune_.settings, "The settings, or `all`");
    add_tuning(tune, "history", "List the changes", "", list_setting_changes);
    add_tuning(tune, "undo", "Put back what a change replaced", "", undo_setting_change)
        .add_option("ID", tune_.change, "As `history` shows it (the last that still stands)")
        ->check(between(1, INT64_MAX))
        ->type_name("");
    add_tuning(tune, "cancel", "Stop the search that is running", "", cancel_auto_tune);
  }

 private:
  CLI::App& add_tuning(CLI::App& parent, const std::string& name, const std::string& summary,
                       const std::string& example, Status (*action)(const TuneArguments&)) {
    CLI::App& command = add_(parent, name, summary, path_of(&parent) + " " + name + example,
                             [this, action] { return action(tune_); });
    add_gateway_options(command, tune_.admin.data, tune_.admin.credential)
        ->each([this](const std::string&) { tune_.data_is_named = true; });
    if (name != "tune") {
      for (const char* of_a_search : {"--config", "--p99", "--duration", "--apply", "--out",
                                      "--size", "--fan-out", "--custody"}) {
        command.excludes(parent.get_option(of_a_search));
      }
    }
    if (name != "cancel") add_json(command, tune_.admin.json);
    return command;
  }

  void add_search_options(CLI::App& tune) {
    tune.add_option("--config", tune_.config,
                    "The gateway's file, for its data folder and settings")
        ->type_name("FILE");
    tune.add_option("--p99", tune_.p99_ms, "The budget for latency, in milliseconds (50)")
        ->check(CLI::Range(0.001, 60'000.0).description(""))
        ->type_name("MS");
    tune.add_option("--duration", tune_.duration_seconds, "About how long to measure (60s)")
        ->transform(as_seconds())
        ->check(between(1, 3'600))
        ->type_name("TIME");
    tune.add_flag("--apply", tune_.apply, "Make the change, if it finds a better one");
    tune.add_option("--out", tune_.out, "Write the result to a new file, as TOML")
        ->type_name("FILE");

    const std::string traffic = "The traffic (by default, the last hour's)";
    tune.add_option("--size", tune_.sizes, "Such as 1KiB, or 200:9,1MiB:1 for nine to one")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("SIZE[:SHARE]")
        ->group(traffic);
    tune.add_option("--fan-out", tune_.fan_out, "The devices that a message goes to, on average")
        ->check(CLI::Range(1.0, 1'000.0).description(""))
        ->type_name("N")
        ->group(traffic);
    tune.add_option("--custody", tune_.gateway_custody,
                    "Who holds the keys; or the gateway's share of them, from 0 to 1")
        ->transform([](const std::string& who) -> std::string {
          if (who == "device") return "0";
          return who == "gateway" ? "1" : who;
        })
        ->check(CLI::Range(0.0, 1.0).description(""))
        ->type_name("device|gateway")
        ->group(traffic);
  }

  AddCommand add_;
  TuneArguments tune_;
};

}  // namespace smgate::tools
