#pragma once

// Key streams that are applied outside a kernel.

#include "engine/cpu/words.h"

namespace smgate::engine::cpu {
namespace {

/// out = a xor b. `out` overlaps neither.
inline void xor_bytes(const uint8_t* a, const uint8_t* b, size_t size, uint8_t* out) {
  if (size < 16) {
    for (size_t i = 0; i < size; ++i) out[i] = a[i] ^ b[i];
    return;
  }
  const auto xor_at = [&](size_t i) { store(out + i, load<U32x4>(a + i) ^ load<U32x4>(b + i)); };
  for (size_t i = 0; i + 16 < size; i += 16) xor_at(i);
  xor_at(size - 16);
}

/// Zero exactly if all the bytes are.
inline uint32_t or_bytes(const uint8_t* bytes, size_t size) {
  uint32_t bits = 0;
  for (; size >= 4; size -= 4) bits |= load<uint32_t>(bytes + size - 4);
  for (; size > 0; --size) bits |= bytes[size - 1];
  return bits;
}

}  // namespace
}  // namespace smgate::engine::cpu
