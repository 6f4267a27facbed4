#include "gateway/attachments/allocator.h"

#include <cstddef>

extern "C" {

/// jemalloc's settings, for the whole program; MALLOC_CONF overrides them. By default it keeps
/// freed memory for ten seconds and will not cut a small buffer from a much larger one, so that one
/// upload through gRPC would hold many times what it uses.
const char* malloc_conf = "dirty_decay_ms:1000,lg_extent_max_active_fit:16";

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
