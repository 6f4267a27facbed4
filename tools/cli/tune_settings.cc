// `smgate tune show`, `set`, `reset`, `history` and `undo`.

#include <fmt/format.h>

#include "gateway/tuning/values.h"
#include "smgate/v1/tuning.pb.h"
#include "tools/cli/access.h"
#include "tools/cli/tune.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

/// A GPU is tested again before it takes a change.
constexpr std::chrono::seconds kTimeToRetune{60};

std::string name_of_source(v1::SettingSource source) {
  if (source == v1::SETTING_SOURCE_CONSOLE) return "console";
  return source == v1::SETTING_SOURCE_FILE ? "file" : "default";
}

/// "workers" is "engine.workers".
std::string full_key(const std::string& name) {
  for (const gateway::Tunable& setting : gateway::kTunables) {
    if (setting.key.ends_with("." + name)) return std::string(setting.key);
  }
  return name;
}

Result<uint64_t> parse_setting(const std::string& key, const std::string& text) {
  SMGATE_ASSIGN(const size_t index, gateway::tune::index_of(key));
  const gateway::Tunable& setting = gateway::kTunables[index];
  if (text == "auto" && setting.zero_is_automatic) return uint64_t{0};
  const bool is_size = setting.unit == gateway::Tunable::Unit::kBytes;
  if (Result<uint64_t> value = gateway::parse_quantity(text, setting.units())) return value;
  return reason::kBadSetting(
      fmt::format("{} must be {}, not \"{}\".", key,
                  is_size ? "a size such as 65536, 512KiB or 8MiB" : "a whole number", text));
}

std::string note_on(const v1::Setting& setting) {
  std::vector<std::string> notes;
  if (setting.zero_is_automatic() && setting.value() == 0) {
    notes.push_back(setting.has_automatic_value()
                        ? fmt::format("automatic: {}", setting.automatic_value())
                        : "automatic");
  }
  if (setting.source() == v1::SETTING_SOURCE_CONSOLE && setting.has_file_value()) {
    notes.push_back("the file has " + spell_setting(setting.key(), setting.file_value()));
  }
  if (setting.idle() == v1::Setting::IDLE_NO_GPU) notes.emplace_back("no GPU is in use");
  if (setting.idle() == v1::Setting::IDLE_OTHER_STORE) notes.emplace_back("not for this store");
  return fmt::format("{}", fmt::join(notes, "; "));
}

std::string describe_edit(const v1::SettingChange::Edit& edit) {
  return fmt::format("{}: {} ({}) -> {} ({})", edit.key(),
                     spell_setting(edit.key(), edit.old_value()), name_of_source(edit.old_source()),
                     spell_setting(edit.key(), edit.new_value()),
                     name_of_source(edit.new_source()));
}

template <class Response>
Status make_change(const TuneArguments& arguments, const google::protobuf::Message& request) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  SMGATE_ASSIGN(const auto response, admin.call<Response>(request, kTimeToRetune));
  if (arguments.admin.json) return print(to_json(response) + "\n");
  if (!response.has_change()) return print("Nothing needed to change.\n");
  std::string lines;
  for (const auto& edit : response.change().edits()) lines += describe_edit(edit) + "\n";
  return print(lines);
}

}  // namespace

std::string spell_setting(const std::string& key, uint64_t value) {
  const Result<size_t> index = gateway::tune::index_of(key);
  return index ? gateway::tune::spell(*index, value) : std::to_string(value);
}

Status show_settings(const TuneArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  SMGATE_ASSIGN(const auto listed, admin.call<v1::ListSettingsResponse>(v1::ListSettingsRequest()));
  if (arguments.admin.json) return print(to_json(listed) + "\n");
  if (arguments.toml) return print(listed.toml());
  std::vector<std::vector<std::string>> rows{{"SETTING", "VALUE", "FROM", "RANGE", "NOTE"}};
  for (const v1::Setting& setting : listed.settings()) {
    const auto spell = [&](uint64_t value) { return spell_setting(setting.key(), value); };
    rows.push_back({setting.key(), spell(setting.value()), name_of_source(setting.source()),
                    spell(setting.min()) + " to " + spell(setting.max()), note_on(setting)});
  }
  return print_table(rows);
}

Status set_settings(const TuneArguments& arguments) {
  v1::ChangeSettingsRequest request;
  for (const std::string& word : arguments.settings) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) {
      return reason::kBadSetting("\"" + word + "\" is not like workers=8.");
    }
    const std::string key = full_key(word.substr(0, equals));
    if (request.set().contains(key)) return reason::kBadSetting(key + " is given twice.");
    SMGATE_ASSIGN((*request.mutable_set())[key], parse_setting(key, word.substr(equals + 1)));
  }
  return make_change<v1::ChangeSettingsResponse>(arguments, request);
}

Status reset_settings(const TuneArguments& arguments) {
  v1::ChangeSettingsRequest request;
  for (const std::string& name : arguments.settings) {
    if (name != "all") {
      request.add_reset_keys(full_key(name));
      continue;
    }
    for (const gateway::Tunable& setting : gateway::kTunables) {
      request.add_reset_keys(std::string(setting.key));
    }
  }
  for (const std::string& key : request.reset_keys()) SMGATE_TRY(gateway::tune::index_of(key));
  return make_change<v1::ChangeSettingsResponse>(arguments, request);
}

Status list_setting_changes(const TuneArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  SMGATE_ASSIGN(const auto listed,
                admin.call<v1::ListSettingChangesResponse>(v1::ListSettingChangesRequest()));
  if (arguments.admin.json) return print(to_json(listed) + "\n");
  std::vector<std::vector<std::string>> rows{{"ID", "WHEN", "WHO", "CHANGE", "NOTE"}};
  for (const v1::SettingChange& change : listed.changes()) {
    std::string note = change.kind() == v1::SettingChange::KIND_AUTO_TUNE ? "auto-tune" : "";
    if (change.undoes() != 0) note = fmt::format("undoes {}", change.undoes());
    if (change.undone()) note = "undone";
    std::vector<std::string> row{std::to_string(change.id()), to_text(from_unix_ms(change.at_ms())),
                                 change.actor(), "", note};
    for (const auto& edit : change.edits()) {
      row[3] = describe_edit(edit);
      rows.push_back(std::exchange(row, std::vector<std::string>(row.size())));
    }
  }
  return print_table(rows);
}

Status undo_setting_change(const TuneArguments& arguments) {
  v1::UndoSettingChangeRequest request;
  request.set_id(arguments.change);
  return make_change<v1::UndoSettingChangeResponse>(arguments, request);
}

}  // namespace smgate::tools
