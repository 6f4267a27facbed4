#pragma once

#include "gateway/batcher/worker_pool.h"
#include "gateway/context.h"
#include "gateway/tuning/values.h"

namespace smgate::gateway::tune {

/// Puts values into force in the parts that they govern, while those run. For one thread at a time.
class Controls {
 public:
  /// The parts were made with the configuration's values.
  Controls(const Context& context, WorkerPool& workers);

  /// Fails with CANNOT_APPLY, and then leaves the values as they were.
  Status apply(const Values& values);

  bool has_commit_window() const { return has_commit_window_; }

 private:
  Status retune_engine(const Values& values) const;
  bool set_commit_window(uint64_t microseconds) const;

  const Context& context_;
  WorkerPool& workers_;
  const bool has_commit_window_;
};

/// The threads that a value of engine.workers stands for.
size_t workers_for(uint64_t setting);

}  // namespace smgate::gateway::tune
