#include "gateway/allocator.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

extern "C" {

/// jemalloc's settings, for the whole program; MALLOC_CONF overrides them. By default it will not
/// cut a small buffer from a much larger one, so that one upload through gRPC would hold many times
/// what it uses. A thread's cache would hold fewer small objects than one batch of mail frees. And
/// huge pages would make resident both the holes in the heap and the buffers that idle connections
/// never touch.
const char* malloc_conf =
    "lg_extent_max_active_fit:16,tcache_nslots_small_max:2048,lg_tcache_nslots_mul:4,thp:never";

/// These are null unless the program is linked with jemalloc.
[[gnu::weak]] int mallctl(const char* name, void* old_value, size_t* old_size, void* new_value,
                          size_t new_size);
[[gnu::weak]] void* mallocx(size_t size, int flags);
}

namespace smgate::gateway {
namespace {

/// Small enough to come from the gaps that an arena would fill first.
constexpr size_t kPieceBytes = size_t{256} << 10;

/// jemalloc's MALLOCX_ARENA.
int in_arena(unsigned arena) { return static_cast<int>(arena + 1) << 20; }

/// The pages that the arena will hand out next. It takes them for given back to the system, so
/// it will not purge them again, as it does with freed memory after some seconds.
std::vector<uintptr_t> find_next_pieces(unsigned arena, size_t count) {
  std::vector<void*> pieces(count);
  for (void*& piece : pieces) piece = mallocx(kPieceBytes, in_arena(arena));
  const auto page = static_cast<uintptr_t>(getpagesize());
  std::vector<uintptr_t> starts;
  for (void* piece : pieces) {
    if (piece != nullptr) starts.push_back(reinterpret_cast<uintptr_t>(piece) / page * page);
    free(piece);
  }
  mallctl(("arena." + std::to_string(arena) + ".purge").c_str(), nullptr, nullptr, nullptr, 0);
  return starts;
}

}  // namespace

void share_arena() {
  unsigned arena = 0;
  if (mallctl != nullptr) mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena);
}

void prefault_heap(size_t bytes) {
  unsigned arenas = 0;
  size_t size = sizeof arenas;
  if (mallctl == nullptr || mallctl("opt.narenas", &arenas, &size, nullptr, 0) != 0) return;
  for (unsigned arena = 0; arena < arenas; ++arena) {
    for (const uintptr_t start : find_next_pieces(arena, bytes / arenas / kPieceBytes)) {
      // It changes no byte, so another thread may have been given the piece by now.
      syscall(SYS_madvise, start, kPieceBytes, MADV_POPULATE_WRITE);
    }
  }
}

}  // namespace smgate::gateway
