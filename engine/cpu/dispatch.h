#pragma once

#include "engine/cpu/features.h"
#include "engine/cpu/hash_kernels.h"
#include "engine/cpu/sm3/core.h"
#include "engine/cpu/sm4/core.h"
#include "engine/engine.h"

namespace smgate::engine::cpu {

/// The part of `usable_features()` that `isa` may use.
Features features_of(Isa isa);

/// The fastest kernels that need no more than `features`.
const HashKernels& hash_kernels_for(Features features);
const sm3::Core& sm3_core_for(Features features);
const sm4::Core& sm4_core_for(Features features);

}  // namespace smgate::engine::cpu
