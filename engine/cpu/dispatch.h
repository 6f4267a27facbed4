#pragma once

#include "engine/cpu/features.h"
#include "engine/cpu/hash_kernels.h"
#include "engine/engine.h"

namespace smgate::engine::cpu {

/// SM4-GCM for one instruction set.
struct GcmKernels {
  std::string_view name;
  void (*seal)(std::span<GcmJob> jobs);
  void (*open)(std::span<GcmJob> jobs);
};

/// The part of `usable_features()` that `isa` may use.
Features features_of(Isa isa);

/// The fastest kernels that need no more than `features`.
const HashKernels& hash_kernels_for(Features features);
const GcmKernels& gcm_kernels_for(Features features);

}  // namespace smgate::engine::cpu
