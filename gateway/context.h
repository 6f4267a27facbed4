#pragma once

#include "base/clock.h"
#include "engine/engine.h"
#include "gateway/batcher/fair_queue.h"
#include "gateway/config/config.h"
#include "gateway/store/store.h"
#include "gateway/telemetry/counters.h"

namespace smgate::gateway {

/// What every part of the gateway works with. It outlives them all.
struct Context {
  const Config& config;
  const engine::Engine& engine;
  Store& store;
  Counters& counters;
  Clock now;
  /// In place of those in `config`, which stay as the file has them.
  mutable LiveBatchLimits live_limits{{config.engine.batch_items, config.engine.batch_bytes}};
  mutable std::atomic<std::chrono::microseconds> live_commit_window{};
};

inline const LiveBatchLimits& batch_limits(const Context& context) { return context.live_limits; }

}  // namespace smgate::gateway
