#pragma once

#include "engine/cpu/hash_kernels.h"

namespace smgate::engine::cpu {

void hmac(const HashKernels& hash, std::span<MacJob> jobs);

}  // namespace smgate::engine::cpu
