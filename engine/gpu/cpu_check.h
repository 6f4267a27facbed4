#pragma once

#include <span>

#include "engine/cpu/hash_kernels.h"
#include "engine/integrity.h"

namespace smgate::engine::gpu {

/// Gives its verdict to each job that is not marked intact already.
void settle_on_cpu(const cpu::HashKernels& cpu, std::span<IntegrityJob> jobs);

void forget_verdicts(std::span<IntegrityJob> jobs);

}  // namespace smgate::engine::gpu
