#include "gateway/tuning/controls.h"

#include "base/reasons.h"
#include "gateway/telemetry/process.h"

namespace smgate::gateway::tune {

size_t workers_for(uint64_t setting) { return setting != 0 ? setting : usable_cores(); }

Controls::Controls(const Context& context, WorkerPool& workers)
    : context_(context),
      workers_(workers),
      has_commit_window_(set_commit_window(context.config.store.commit_window_us)) {}

Status Controls::apply(const Values& values) {
  const size_t threads_before = workers_.size();
  const size_t threads = workers_for(values[knob::kWorkers]);
  if (!workers_.resize(threads)) {
    return reason::kCannotApply("The system would not start " + std::to_string(threads) +
                                " workers. Raise its limit on threads, or ask for fewer.");
  }
  if (const Status retuned = retune_engine(values); !retuned) {
    workers_.resize(threads_before);
    return reason::kCannotApply(retuned.error().message);
  }
  context_.live_limits.set({values[knob::kBatchItems], values[knob::kBatchBytes]});
  set_commit_window(values[knob::kCommitWindow]);
  return {};
}

Status Controls::retune_engine(const Values& values) const {
  const Config::Engine wanted = with_values({}, values).engine;
  return context_.engine.retune(wanted.key_table_bytes, gpu_tuning(wanted));
}

bool Controls::set_commit_window(uint64_t microseconds) const {
  const std::chrono::microseconds window(microseconds);
  const bool taken = context_.store.set_commit_window(window);
  if (taken) context_.live_commit_window = window;
  return taken;
}

}  // namespace smgate::gateway::tune
