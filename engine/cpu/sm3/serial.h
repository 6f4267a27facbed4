#pragma once

// One message at a time. The rounds are one long chain, so they run on the scalar units, and the
// message expansion goes to the vector units where there are any.

#include "engine/cpu/sm3/core.h"
#include "engine/cpu/sm3/round.h"

namespace smgate::engine::cpu::sm3 {
namespace {

/// Makes the compiler take `x` from memory, where the scalar units read it for nothing.
template <class T>
void keep_in_memory(T& x) {
  asm("" : "+m"(x));
}

/// A schedule gives W_j as `word(j)` once `prepare(j - 4)` has run. `j` is known when compiling.
class ScalarSchedule {
 public:
  explicit ScalarSchedule(const uint8_t* block) {
#pragma GCC unroll 16
    for (size_t j = 0; j < 16; ++j) w_[j] = swap_bytes(load<uint32_t>(block + 4 * j));
  }

  [[gnu::always_inline]] void prepare(size_t round) {
    const size_t j = round + 4;
    if (j >= 16) w_[j] = expand(w_[j - 16], w_[j - 13], w_[j - 9], w_[j - 6], w_[j - 3]);
  }

  uint32_t word(size_t j) const { return w_[j]; }

 private:
  uint32_t w_[kScheduleWords];
};

/// W_j depends on W_j-3, so a vector expands three words a step (ParaSM2, 3.3). Group `g` holds
/// W_3g-2, W_3g-1 and W_3g in lanes 1 to 3.
class ThreeWordSchedule {
 public:
  explicit ThreeWordSchedule(const uint8_t* block) {
    const U32x4 first = swap_bytes(load<U32x4>(block));
    publish(0, __builtin_shufflevector(first, first, 0, 0, 0, 0));
#pragma GCC unroll 5
    for (size_t g = 1; g < kBlockGroups; ++g)
      publish(g, swap_bytes(load<U32x4>(block + 12 * g - 12)));
  }

  /// Runs a step every third round, as far ahead of the rounds as it can.
  [[gnu::always_inline]] void prepare(size_t round) {
    const size_t g = kBlockGroups + round / 3;
    if (round % 3 != 0 || g >= kGroups) return;
    publish(g, expand(one_word_before(g - 5), one_word_before(g - 4), groups_[g - 3],
                      groups_[g - 2], groups_[g - 1]));
  }

  uint32_t word(size_t j) const { return words_[(j + 2) / 3][1 + (j + 2) % 3]; }

 private:
  static constexpr size_t kBlockGroups = 6;
  static constexpr size_t kGroups = 24;

  U32x4 one_word_before(size_t g) const {
    return __builtin_shufflevector(groups_[g - 1], groups_[g], 3, 3, 5, 6);
  }

  void publish(size_t g, U32x4 group) {
    groups_[g] = group;
    store(words_[g], group);
    keep_in_memory(words_[g]);
  }

  U32x4 groups_[kGroups];  // These stay in registers.
  alignas(16) uint32_t words_[kGroups][4];
};

/// Compresses one block, and calls `meanwhile(j)` after round `j`.
template <class Schedule, class Meanwhile>
[[gnu::always_inline]] inline void compress_block(State<uint32_t>& state, const uint8_t* block,
                                                  Meanwhile meanwhile) {
  Schedule schedule(block);
  State<uint32_t> x = state;
  keep_in_memory(state);
#pragma GCC unroll 64
  for (size_t j = 0; j < kRounds; ++j) {
    schedule.prepare(j);
    if (j < kEarlyRounds) {
      x.round<true>(j, schedule.word(j), schedule.word(j + 4));
    } else {
      x.round<false>(j, schedule.word(j), schedule.word(j + 4));
    }
    meanwhile(j);
  }
  state = state ^ x;
}

inline void write_state(const State<uint32_t>& state, uint8_t* bytes) {
  state.write([&](size_t /*lane*/, size_t offset, U32x4 half) { store(bytes + offset, half); });
}

template <class Schedule>
[[gnu::flatten]] void compress_one(Lane lane, size_t count) {
  auto state = State<uint32_t>::repeat(lane.state);
  for (size_t i = 0; i < count; ++i) {
    compress_block<Schedule>(state, lane.blocks + i * kBlockSize, [](size_t /*j*/) {});
  }
  write_state(state, lane.state);
}

}  // namespace
}  // namespace smgate::engine::cpu::sm3
