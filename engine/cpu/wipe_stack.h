#pragma once

#include <cstddef>

namespace smgate::engine::cpu {

/// Zeroes `bytes` of the stack below the caller's frame. That is where the functions that it has
/// called left their temporaries and spilled registers, which no destructor can reach.
void wipe_stack(size_t bytes);

}  // namespace smgate::engine::cpu
