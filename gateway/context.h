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
};

inline BatchLimits batch_limits(const Context& context) {
  return {context.config.engine.batch_items, context.config.engine.batch_bytes};
}

}  // namespace smgate::gateway
