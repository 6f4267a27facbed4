#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace smgate {

/// Fills `out` from the kernel's generator. Aborts if that fails: no caller could go on safely.
void fill_random(MutableByteView out);

Bytes random_bytes(size_t size);

uint64_t random_u64();

}  // namespace smgate
