#include "gateway/allocator.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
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
[[gnu::weak]] void dallocx(void* memory, int flags);
}

namespace smgate::gateway {
namespace {

/// Small enough to come from the gaps that an arena would fill first.
constexpr size_t kPieceBytes = size_t{256} << 10;

template <class Value>
Value setting(const char* name) {
  Value value{};
  size_t size = sizeof value;
  if (mallctl != nullptr) mallctl(name, &value, &size, nullptr, 0);
  return value;
}

/// Leaves the arena with no freed pages to purge, and returns the pieces that it will use next.
/// Since it believes that those are not resident, it will never purge them.
std::vector<uintptr_t> purge_and_find_next(unsigned arena, size_t count) {
  const int flags = static_cast<int>(arena + 1) << 20 | 1 << 8;  // MALLOCX_ARENA, _TCACHE_NONE
  std::vector<void*> pieces(count);
  for (void*& piece : pieces) piece = mallocx(kPieceBytes, flags);
  std::erase(pieces, nullptr);
  const auto page = static_cast<uintptr_t>(getpagesize());
  std::vector<uintptr_t> starts;
  for (void* piece : pieces) {
    starts.push_back(reinterpret_cast<uintptr_t>(piece) / page * page);
    dallocx(piece, flags);
  }
  mallctl(("arena." + std::to_string(arena) + ".purge").c_str(), nullptr, nullptr, nullptr, 0);
  return starts;
}

}  // namespace

void share_arena() {
  unsigned arena = 0;
  if (mallctl != nullptr) mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena);
}

size_t prefault_heap(size_t bytes) {
  if (!setting<bool>("opt.retain")) return 0;  // Purging would unmap the pieces.
  const auto arenas = setting<unsigned>("opt.narenas");
  size_t done = 0;
  for (unsigned arena = 0; arena < arenas; ++arena) {
    for (const uintptr_t start : purge_and_find_next(arena, bytes / arenas / kPieceBytes)) {
      // It changes no byte, so no harm is done if another thread has been given the piece by now.
      if (syscall(SYS_madvise, start, kPieceBytes, MADV_POPULATE_WRITE) == 0) done += kPieceBytes;
    }
  }
  return done;
}

}  // namespace smgate::gateway
