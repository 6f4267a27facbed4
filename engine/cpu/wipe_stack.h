#pragma once

#include <cstddef>

namespace smgate::engine::cpu {

/// Zeroes the scratch registers, and `bytes` of the stack below the caller's frame. That is where
/// the functions that it has called left their temporaries, which no destructor can reach.
void wipe_stack(size_t bytes);

}  // namespace smgate::engine::cpu
