#pragma once

#include <malloc.h>

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the sanitizers' own.
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();

namespace smgate::test {

inline size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace smgate::test
