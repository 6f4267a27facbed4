#pragma once

namespace smgate::gateway {

/// Makes this thread allocate from the same arena as the others that have called this.
///
/// jemalloc spreads threads over arenas, and each arena keeps what was freed into it. So a pool
/// that passes large buffers around would hold a set for every thread. Other allocators are left
/// alone.
void share_arena();

}  // namespace smgate::gateway
