#pragma once

namespace smgate::gateway {

/// Makes this thread allocate from the same arena as the others that have called this.
///
/// jemalloc spreads threads over arenas, and each arena keeps what was freed into it. So a pool
/// that passes large buffers around would hold a set for every thread. Other allocators are left
/// alone.
void share_arena();

/// From now on, the process's new memory has pages of the ordinary size.
///
/// Huge pages make mail a tenth cheaper. But most of what gRPC and TLS allocate for a connection is
/// never touched, and with huge pages it would be resident all the same.
void forgo_huge_pages();

}  // namespace smgate::gateway
