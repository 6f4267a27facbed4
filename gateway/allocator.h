#pragma once

#include <cstddef>

namespace smgate::gateway {

/// Makes this thread allocate from the same arena as the others that have called this.
///
/// jemalloc spreads threads over arenas, and each arena keeps what was freed into it. So a pool
/// that passes large buffers around would hold a set for every thread. Other allocators are left
/// alone.
void share_arena();

/// Makes the next `bytes` that the heap will grow by resident now, in equal shares for the arenas.
///
/// A page costs a fault when it is first touched, and in a virtual machine often the host's too.
/// Left to the first burst of work, those faults all come at once. The pages wait until they are
/// used, and from then on are freed as any others are. Returns how much it has done, which is
/// nothing without jemalloc and Linux 5.14.
size_t prefault_heap(size_t bytes);

}  // namespace smgate::gateway
