#include "gateway/tuning/live_settings.h"

#include <algorithm>

#include "base/reasons.h"
#include "gateway/tuning/saved_settings.h"

namespace smgate::gateway::tune {
namespace {

v1::Setting::Unit unit_of(const Tunable& setting) {
  if (setting.unit == Tunable::Unit::kBytes) return v1::Setting::UNIT_BYTES;
  return setting.unit == Tunable::Unit::kCount ? v1::Setting::UNIT_COUNT
                                               : v1::Setting::UNIT_MICROSECONDS;
}

Result<size_t> checked_index(std::string_view key, uint64_t value) {
  SMGATE_ASSIGN(const size_t index, index_of(key));
  SMGATE_TRY(check_value(index, value));
  return index;
}

v1::SettingChange change_by(const std::string& actor, v1::SettingChange::Kind kind) {
  v1::SettingChange change;
  change.set_actor(actor);
  change.set_kind(kind);
  return change;
}

bool still_stands(const v1::SettingChange& change) {
  return !change.undone() && change.kind() != v1::SettingChange::KIND_UNDO;
}

}  // namespace

LiveSettings::LiveSettings(const Context& context, WorkerPool& workers)
    : context_(context), configured_(values_in(context.config)), controls_(context, workers) {}

void LiveSettings::restore() {
  const auto ignore = [this](const std::string& what, const Error& error) {
    context_.counters.fault("setting_ignored", what + " is ignored. " + error.message);
  };
  const Result<SavedSettings> saved = read_saved_settings(context_.config.server.data);
  if (!saved) return ignore("Every saved setting", saved.error());

  const std::scoped_lock changing(changing_);
  State restored{.changes = {saved->changes().begin(), saved->changes().end()}};
  // One at a time, so that a value which this hardware refuses does not take the others with it.
  for (const auto& [key, value] : saved->values()) {
    const Result<size_t> index = checked_index(key, value);
    if (!index) {
      ignore("A saved setting", index.error());
      continue;
    }
    restored.overrides[*index] = value;
    if (const Status applied = controls_.apply(values_under(restored.overrides)); !applied) {
      restored.overrides[*index].reset();
      ignore("The saved value of " + key, applied.error());
    } else {
      log::info(key + " is " + spell(*index, value) + ", as saved in tuning.json");
    }
  }
  const std::scoped_lock lock(mutex_);
  state_ = std::move(restored);
}

LiveSettings::State LiveSettings::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

Values LiveSettings::values() const {
  const std::scoped_lock lock(mutex_);
  return values_under(state_.overrides);
}

Values LiveSettings::values_under(const Overrides& overrides) const {
  Values values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = overrides[i].value_or(configured_[i]);
  return values;
}

v1::SettingSource LiveSettings::source_of(size_t index, const Overrides& overrides) const {
  if (overrides[index]) return v1::SETTING_SOURCE_CONSOLE;
  const bool in_file = std::ranges::count(context_.config.keys_in_file, kTunables[index].key) != 0;
  return in_file ? v1::SETTING_SOURCE_FILE : v1::SETTING_SOURCE_DEFAULT;
}

std::vector<v1::Setting> LiveSettings::describe() const {
  const Overrides overrides = state().overrides;
  const Values values = values_under(overrides);
  const Values defaults = values_in({});
  const std::vector<engine::GpuDeviceState> gpus = context_.engine.gpu_state().devices;

  std::vector<v1::Setting> settings(knob::kCount);
  for (size_t i = 0; i < settings.size(); ++i) {
    const Tunable& tunable = kTunables[i];
    v1::Setting& setting = settings[i];
    setting.set_key(std::string(tunable.key));
    setting.set_unit(unit_of(tunable));
    setting.set_value(values[i]);
    setting.set_source(source_of(i, overrides));
    setting.set_default_value(defaults[i]);
    if (source_of(i, {}) == v1::SETTING_SOURCE_FILE) setting.set_file_value(configured_[i]);
    setting.set_min(tunable.low);
    setting.set_max(tunable.high);
    setting.set_step(tunable.step);
    setting.set_zero_is_automatic(tunable.zero_is_automatic);
    if (gpus.empty() && tunable.key.starts_with("engine.gpu_")) {
      setting.set_idle(v1::Setting::IDLE_NO_GPU);
    }
  }
  settings[knob::kWorkers].set_automatic_value(workers_for(0));
  if (!gpus.empty() && values[knob::kGpuStreams] == 0) {
    settings[knob::kGpuStreams].set_automatic_value(gpus.front().streams);
  }
  if (!controls_.has_commit_window()) {
    settings[knob::kCommitWindow].set_idle(v1::Setting::IDLE_OTHER_STORE);
  }
  return settings;
}

std::vector<v1::SettingChange> LiveSettings::history() const {
  State now = state();
  for (v1::SettingChange& change : now.changes) {
    change.set_can_undo(without(change, now.overrides).ok());
  }
  std::ranges::reverse(now.changes);
  return std::move(now.changes);
}

Result<v1::SettingChange> LiveSettings::change(const std::string& actor,
                                               const v1::ChangeSettingsRequest& request) {
  const std::scoped_lock changing(changing_);
  const State now = state();
  Overrides wanted = now.overrides;
  for (const auto& [key, value] : request.set()) {
    SMGATE_ASSIGN(const size_t index, checked_index(key, value));
    wanted[index] = value;
  }
  for (const std::string& key : request.reset_keys()) {
    SMGATE_ASSIGN(const size_t index, index_of(key));
    if (request.set().contains(key)) return reason::kBadSetting(key + " is both set and reset.");
    wanted[index].reset();
  }
  return commit(now, wanted, change_by(actor, v1::SettingChange::KIND_EDIT));
}

Result<v1::SettingChange> LiveSettings::undo(const std::string& actor, uint64_t id) {
  const std::scoped_lock changing(changing_);
  State now = state();
  const auto is_meant = [id](const v1::SettingChange& change) {
    return id == 0 ? still_stands(change) : change.id() == id;
  };
  const auto target = std::ranges::find_if(now.changes.rbegin(), now.changes.rend(), is_meant);
  if (target == now.changes.rend()) {
    return reason::kCannotUndo(id == 0 ? "There is no change to undo."
                                       : "There is no change " + std::to_string(id) + ".");
  }
  SMGATE_ASSIGN(const Overrides wanted, without(*target, now.overrides));
  target->set_undone(true);
  v1::SettingChange change = change_by(actor, v1::SettingChange::KIND_UNDO);
  change.set_undoes(target->id());
  return commit(std::move(now), wanted, std::move(change));
}

Result<v1::SettingChange> LiveSettings::adopt(const std::string& actor, const Values& measured,
                                              const Values& offered) {
  const std::scoped_lock changing(changing_);
  const State now = state();
  if (values_under(now.overrides) != measured) {
    return reason::kNoTuneResult("The settings have changed since that auto-tune began.");
  }
  Overrides wanted = now.overrides;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (offered[i] != measured[i]) wanted[i] = offered[i];
  }
  return commit(now, wanted, change_by(actor, v1::SettingChange::KIND_AUTO_TUNE));
}

Result<LiveSettings::Overrides> LiveSettings::without(const v1::SettingChange& change,
                                                      Overrides overrides) {
  const std::string name = "Change " + std::to_string(change.id());
  if (change.undone()) return reason::kCannotUndo(name + " has been undone already.");
  if (!still_stands(change)) return reason::kCannotUndo(name + " is itself an undo.");
  if (change.edits().empty()) return reason::kCannotUndo(name + " changed nothing.");
  const auto as_override = [](v1::SettingSource source, uint64_t value) {
    return source == v1::SETTING_SOURCE_CONSOLE ? std::optional(value) : std::nullopt;
  };
  for (const v1::SettingChange::Edit& edit : change.edits()) {
    const Result<size_t> index = checked_index(edit.key(), edit.old_value());
    if (!index) return reason::kCannotUndo(index.error().message);
    if (overrides[*index] != as_override(edit.new_source(), edit.new_value())) {
      return reason::kCannotUndo(name + " cannot be undone: " + edit.key() +
                                 " has been changed again since. Undo that first.");
    }
    overrides[*index] = as_override(edit.old_source(), edit.old_value());
  }
  return overrides;
}

Result<v1::SettingChange> LiveSettings::commit(State state, const Overrides& wanted,
                                               v1::SettingChange change) {
  if (wanted == state.overrides) return v1::SettingChange();
  const Values before = values_under(state.overrides);
  const Values after = values_under(wanted);
  SavedSettings saved;
  std::string summary;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string key(kTunables[i].key);
    if (wanted[i]) (*saved.mutable_values())[key] = after[i];
    if (wanted[i] == state.overrides[i]) continue;
    v1::SettingChange::Edit& edit = *change.add_edits();
    edit.set_key(key);
    edit.set_old_value(before[i]);
    edit.set_old_source(source_of(i, state.overrides));
    edit.set_new_value(after[i]);
    edit.set_new_source(source_of(i, wanted));
    summary += (summary.empty() ? "" : ", ") + key + " is now " + spell(i, after[i]);
  }

  SMGATE_TRY(controls_.apply(after));
  change.set_id(state.changes.empty() ? 1 : state.changes.back().id() + 1);
  change.set_at_ms(to_unix_ms(context_.now()));
  state.overrides = wanted;
  state.changes.push_back(change);
  if (state.changes.size() > kChangesKept) {
    state.changes.erase(state.changes.begin(), state.changes.end() - kChangesKept);
  }
  saved.mutable_changes()->Add(state.changes.begin(), state.changes.end());
  if (const Status written = write_saved_settings(context_.config.server.data, saved); !written) {
    if (const Status back = controls_.apply(before); !back) log::warning(back.error().message);
    return reason::kCannotApply("The change could not be saved, and so was not made. " +
                                written.error().message);
  }

  log::info(summary);
  change.set_can_undo(still_stands(change));
  const std::scoped_lock lock(mutex_);
  state_ = std::move(state);
  return change;
}

}  // namespace smgate::gateway::tune
