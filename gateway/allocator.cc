#include "gateway/allocator.h"

#include <sys/prctl.h>

#include <cstddef>

extern "C" {

/// jemalloc's settings, for the whole program; MALLOC_CONF overrides them. By default it keeps
/// freed memory for ten seconds and will not cut a small buffer from a much larger one, so that one
/// upload through gRPC would hold many times what it uses. And a thread's cache would hold fewer
/// small objects than one batch of mail frees. Huge pages spare the many misses of the TLB that
/// come with mail passing from thread to thread.
const char* malloc_conf =
    "dirty_decay_ms:1000,lg_extent_max_active_fit:16,"
    "tcache_nslots_small_max:2048,lg_tcache_nslots_mul:4,thp:always";

/// Null unless the program is linked with jemalloc.
[[gnu::weak]] int mallctl(const char* name, void* old_value, size_t* old_size, void* new_value,
                          size_t new_size);
}

namespace smgate::gateway {

void share_arena() {
  unsigned arena = 0;
  if (mallctl != nullptr) mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena);
}

void forgo_huge_pages() { prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL); }

}  // namespace smgate::gateway
