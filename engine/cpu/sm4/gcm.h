#pragma once

#include <span>

#include "engine/cpu/sm4/core.h"
#include "engine/jobs.h"

namespace smgate::engine::cpu::sm4 {

/// SM4-GCM over any `Core`. Both wipe the stack that they used.
void seal(const Core& core, std::span<GcmJob> jobs);

/// Checks each tag first, so the output of a forged message never holds any plaintext.
void open(const Core& core, std::span<GcmJob> jobs);

}  // namespace smgate::engine::cpu::sm4
