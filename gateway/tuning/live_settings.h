#pragma once

#include <mutex>

#include "gateway/tuning/controls.h"
#include "smgate/v1/tuning.pb.h"

namespace smgate::gateway::tune {

/// The values that the console has set over the file's, and their history. A change is in force and
/// on disk when it returns, or else is neither. Thread-safe; changes block, and reads do not.
class LiveSettings {
 public:
  static constexpr int kChangesKept = 200;

  LiveSettings(const Context& context, WorkerPool& workers);

  /// Puts the saved values into force. One that cannot be used is a fault, and is left out.
  void restore();

  Values values() const;
  std::vector<v1::Setting> describe() const;
  /// Newest first.
  std::vector<v1::SettingChange> history() const;

  /// The change has no edits if everything was so already.
  Result<v1::SettingChange> change(const std::string& actor,
                                   const v1::ChangeSettingsRequest& request);
  /// With an `id` of 0, the newest change that still stands.
  Result<v1::SettingChange> undo(const std::string& actor, uint64_t id);
  /// Takes an auto-tune's offer, unless the values are no longer those that it `measured` against.
  Result<v1::SettingChange> adopt(const std::string& actor, const Values& measured,
                                  const Values& offered);

  /// For a scratch gateway, which keeps no history.
  Controls& controls() { return controls_; }

 private:
  using Overrides = std::array<std::optional<uint64_t>, knob::kCount>;
  struct State {
    Overrides overrides{};
    std::vector<v1::SettingChange> changes;  ///< Oldest first.
  };

  State state() const;
  Values values_under(const Overrides& overrides) const;
  v1::SettingSource source_of(size_t index, const Overrides& overrides) const;
  Result<v1::SettingChange> commit(State state, const Overrides& wanted, v1::SettingChange change);
  /// What undoing a change would leave, or why it cannot be undone.
  static Result<Overrides> without(const v1::SettingChange& change, Overrides overrides);

  const Context& context_;
  const Values configured_;

  std::mutex changing_;  ///< Held throughout a change. It guards `controls_`.
  Controls controls_;
  mutable std::mutex mutex_;
  State state_;
};

}  // namespace smgate::gateway::tune
