#pragma once

#include "gateway/admin/method_table.h"
#include "gateway/tuning/auto_tuner.h"

namespace smgate::gateway {

/// TuningService: the live settings and the auto-tune. Thread-safe.
class Tuning {
 public:
  Tuning(const Context& context, WorkerPool& workers, const Monitor& monitor,
         tune::OpenBench open_bench)
      : settings_(context, workers), tuner_(context, monitor, settings_, std::move(open_bench)) {}

  /// Takes up what an earlier run saved, and removes what it left behind. Nothing stops a start.
  void load();
  void add_to(MethodTable& methods);

  tune::LiveSettings& settings() { return settings_; }
  tune::AutoTuner& tuner() { return tuner_; }

 private:
  template <class Response>
  Result<Response> answer(const Result<v1::SettingChange>& change) const;

  tune::LiveSettings settings_;
  tune::AutoTuner tuner_;
};

}  // namespace smgate::gateway
