#pragma once

// The message schedule of the KDF's second block: counter || padding. It is the same for every
// message, and 27 of its 68 words do not depend on the counter (Kang et al., "ParaSM2",
// Cryptography 10(3), theorem 2). The table holds the other 41.
//
// The expansion is linear over GF(2). So for `base` a multiple of `kTableCounters` and `i` less,
//   schedule(base + i) = schedule(base) xor table(i),
// and 68 words for `base` carry the table over the next `kTableCounters` counters.

#include "engine/cpu/sm3/core.h"

namespace smgate::engine::cpu::sm3 {

inline constexpr uint32_t kTableCounters = 128;
inline constexpr size_t kVaryingWords = 41;

struct CounterTable {
  /// A row for each varying word, of what each counter adds to it. The fixed words share a last
  /// row of zeros.
  alignas(64) uint32_t cells[(kVaryingWords + 1) * kTableCounters];
  /// Where each word's row starts in `cells`.
  uint32_t row_of[kScheduleWords];
  /// The schedule of counter 0, and what counter 1 adds to it.
  uint32_t padding[kScheduleWords];
  uint32_t lowest_bit[kScheduleWords];
};

extern const CounterTable kCounterTable;

/// Turns the schedule of a counter into that of the counter xor `bits`.
void toggle_counter_bits(uint32_t bits, uint32_t (&words)[kScheduleWords]);

}  // namespace smgate::engine::cpu::sm3
