#pragma once

#include "gateway/batcher/worker_pool.h"
#include "gateway/context.h"
#include "gateway/telemetry/vitals.h"

namespace smgate::gateway {

/// Asks the store, the engine, the workers and the operating system how they are. Does not block.
Vitals take_vitals(const Context& context, const WorkerPool& workers);

}  // namespace smgate::gateway
