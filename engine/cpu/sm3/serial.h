#pragma once

// One message at a time. The rounds are one long chain, so they run on the scalar units, and the
// message expansion goes to the vector units.

#include "engine/cpu/sm3/core.h"
#include "engine/cpu/sm3/round.h"

namespace smgate::engine::cpu::sm3 {
namespace {

/// The late rounds run as a loop, since unrolled they would crowd the CPU's cache of decoded
/// instructions. Each lap is a multiple of three words and of four rounds.
constexpr size_t kLap = 12;

/// Round `first + kLap * lap`, where `first` is known when compiling.
struct Position {
  size_t first;
  size_t lap;

  size_t round() const { return first + kLap * lap; }
};

/// W_j depends on W_j-3, so a vector expands three words a step (ParaSM2, 3.3). Group `g` holds
/// W_3g-2, W_3g-1 and W_3g in lanes 1 to 3, and the rounds read them from `memory`.
class ThreeWordSchedule {
 public:
  using Memory = uint32_t[28][4];  // The last lap runs four groups past the end.

  ThreeWordSchedule(const uint8_t* block, Memory& memory) : groups_(memory) {
    const U32x4 first = swap_bytes(load<U32x4>(block));
    append(0, __builtin_shufflevector(first, first, 0, 0, 0, 0));
#pragma GCC unroll 5
    for (size_t g = 1; g < kBlockGroups; ++g) {
      append(g, swap_bytes(load<U32x4>(block + 12 * (g - 1))));
    }
  }

  /// Takes a step every third round, well ahead of the rounds.
  [[gnu::always_inline]] void prepare(Position at) {
    const size_t g = kBlockGroups + at.first / 3 + kLap / 3 * at.lap;
    keep_in_memory(groups_);
    if (at.first % 3 != 0) return;
    append(g, expand(one_word_before(g - 5), one_word_before(g - 4), group(g - 3), group(g - 2),
                     newest_));
  }

  /// W_j+ahead, for round j.
  uint32_t word(Position at, size_t ahead) const {
    const size_t place = at.first + ahead + 2;
    return groups_[place / 3 + kLap / 3 * at.lap][1 + place % 3];
  }

 private:
  static constexpr size_t kBlockGroups = 6;

  U32x4 group(size_t g) const { return load<U32x4>(groups_[g]); }

  U32x4 one_word_before(size_t g) const {
    return __builtin_shufflevector(group(g - 1), group(g), 3, 3, 5, 6);
  }

  void append(size_t g, U32x4 words) {
    newest_ = words;
    store(groups_[g], words);
    keep_in_memory(groups_);
  }

  Memory& groups_;
  U32x4 newest_;  // The next step would wait for it to pass through memory.
};

/// Compresses one block, and calls `meanwhile(Position)` after each round.
template <class Meanwhile>
[[gnu::always_inline]] inline void compress_block(State<uint32_t>& state, const uint8_t* block,
                                                  Meanwhile meanwhile) {
  alignas(16) ThreeWordSchedule::Memory memory;
  ThreeWordSchedule schedule(block, memory);
  State<uint32_t> x = state;
  keep_in_memory(state);
#pragma GCC unroll 16
  for (size_t j = 0; j < kEarlyRounds; ++j) {
    const Position at{j, 0};
    schedule.prepare(at);
    x.round<true>(j, schedule.word(at, 0), schedule.word(at, 4));
    meanwhile(at);
  }
#pragma GCC unroll 1
  for (size_t lap = 0; lap < (kRounds - kEarlyRounds) / kLap; ++lap) {
#pragma GCC unroll 12
    for (size_t j = kEarlyRounds; j < kEarlyRounds + kLap; ++j) {
      const Position at{j, lap};
      schedule.prepare(at);
      x.round<false>(at.round(), schedule.word(at, 0), schedule.word(at, 4));
      meanwhile(at);
    }
  }
  state = state ^ x;
}

inline void write_state(const State<uint32_t>& state, uint8_t* bytes) {
  state.write([&](size_t /*lane*/, size_t offset, U32x4 half) { store(bytes + offset, half); });
}

[[gnu::flatten]] inline void compress_one(Lane lane, size_t count) {
  auto state = State<uint32_t>::repeat(lane.state);
  for (size_t i = 0; i < count; ++i) {
    compress_block(state, lane.blocks + i * kBlockSize, [](Position /*at*/) {});
  }
  write_state(state, lane.state);
}

}  // namespace
}  // namespace smgate::engine::cpu::sm3
