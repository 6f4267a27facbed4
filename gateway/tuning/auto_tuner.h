#pragma once

#include <mutex>
#include <thread>

#include "gateway/telemetry/monitor.h"
#include "gateway/tuning/bench.h"
#include "gateway/tuning/live_settings.h"
#include "gateway/tuning/search.h"

namespace smgate::gateway::tune {

/// In the data folder, so that it is on the store's disk. It is there only during an auto-tune.
inline constexpr std::string_view kScratchFolder = "tune-scratch";

/// Runs one auto-tune at a time on a thread of its own, and remembers the last. Thread-safe.
class AutoTuner {
 public:
  AutoTuner(const Context& context, const Monitor& monitor, LiveSettings& settings,
            OpenBench open_bench);
  ~AutoTuner() { stop(); }

  /// Removes the scratch folder, which a crash may have left.
  void clean_up() const;

  Result<v1::AutoTune> start(const std::string& actor, const v1::StartAutoTuneRequest& request);
  /// Its id is 0 if there has been none. It shows an end only once the scratch folder has gone.
  v1::AutoTune latest() const;
  /// With an `id` of 0, whichever is running.
  void cancel(uint64_t id);
  Result<v1::SettingChange> apply(const std::string& actor, uint64_t id);

  /// Cancels and waits. None starts after this.
  void stop();

 private:
  Result<v1::AutoTune> plan(const v1::StartAutoTuneRequest& request) const;
  Status check_room(uint64_t wanted) const;
  void run(const std::stop_token& stop, v1::AutoTune tune, const SearchSpace& space);
  Status measure(const std::stop_token& stop, v1::AutoTune& tune, const SearchSpace& space);
  void publish(const v1::AutoTune& tune);

  const Context& context_;
  const Monitor& monitor_;
  LiveSettings& settings_;
  const OpenBench open_bench_;
  const std::filesystem::path folder_;

  mutable std::mutex mutex_;  ///< Guards the rest.
  v1::AutoTune latest_;
  Values measured_{};  ///< The present settings, as `latest_` found them.
  bool stopped_ = false;
  std::jthread thread_;
};

bool has_ended(const v1::AutoTune& tune);

}  // namespace smgate::gateway::tune
