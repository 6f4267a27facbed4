#include "gateway/allocator.h"

#include <cstddef>

extern "C" {

/// jemalloc's settings, for the whole program; MALLOC_CONF overrides them. By default it will not
/// cut a small buffer from a much larger one, so that one upload through gRPC would hold many times
/// what it uses. A thread's cache would hold fewer small objects than one batch of mail frees. And
/// huge pages would make resident both the holes in the heap and the buffers that idle connections
/// never touch.
const char* malloc_conf =
    "lg_extent_max_active_fit:16,tcache_nslots_small_max:2048,lg_tcache_nslots_mul:4,thp:never";

/// Null unless the program is linked with jemalloc.
[[gnu::weak]] int mallctl(const char* name, void* old_value, size_t* old_size, void* new_value,
                          size_t new_size);
}

namespace smgate::gateway {

void share_arena() {
  unsigned arena = 0;
  if (mallctl != nullptr) mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena);
}

}  // namespace smgate::gateway
