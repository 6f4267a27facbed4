#pragma once

#include "engine/cpu/hash_kernels.h"
#include "engine/gpu/pipeline.h"

namespace smgate::engine::gpu {

/// Fails unless the device accepts messages that are intact and refuses those that are not. The
/// answers are those of `cpu`, which must have passed the standard's.
Status check_known_answers(Pipeline& pipeline, const cpu::HashKernels& cpu,
                           const LaunchShape& launch = {});

}  // namespace smgate::engine::gpu
