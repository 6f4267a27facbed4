#include "engine/cpu/sm3/counter_schedule.h"

#include "engine/cpu/sm3/round.h"

namespace smgate::engine::cpu::sm3 {
namespace {

constexpr void expand_block(uint32_t* w) {
  for (size_t j = 16; j < kScheduleWords; ++j) {
    w[j] = expand(w[j - 16], w[j - 13], w[j - 9], w[j - 6], w[j - 3]);
  }
}

constexpr CounterTable make_table() {
  uint32_t schedules[kTableCounters][kScheduleWords]{};
  for (uint32_t counter = 0; counter < kTableCounters; ++counter) {
    schedules[counter][0] = counter;
    expand_block(schedules[counter]);
  }
  CounterTable table{};
  table.padding[1] = 0x80000000;
  table.padding[15] = 8 * (kBlockSize + 4);  // The bits of x2 || y2 || counter.
  expand_block(table.padding);
  uint32_t rows_used = 0;
  for (size_t j = 0; j < kScheduleWords; ++j) {
    // The expansion commutes with rotation, so a word that ignores one counter bit ignores all.
    const uint32_t row = schedules[1][j] != 0 ? rows_used++ : uint32_t{kVaryingWords};
    table.lowest_bit[j] = schedules[1][j];
    table.row_of[j] = row * kTableCounters;
    for (size_t i = 0; i < kTableCounters; ++i) table.cells[table.row_of[j] + i] = schedules[i][j];
  }
  return table;
}

}  // namespace

constexpr CounterTable kCounterTable = make_table();
static_assert(kCounterTable.row_of[kScheduleWords - 1] == (kVaryingWords - 1) * kTableCounters);

void toggle_counter_bits(uint32_t bits, uint32_t (&words)[kScheduleWords]) {
  // What any bit adds is a rotation of what the lowest adds.
  for (; bits != 0; bits &= bits - 1) {
    const int bit = std::countr_zero(bits);
    for (size_t j = 0; j < kScheduleWords; j += 4) {
      const auto lowest = load<U32x4>(&kCounterTable.lowest_bit[j]);
      store(&words[j], load<U32x4>(&words[j]) ^ (lowest << bit | lowest >> (32 - bit) % 32));
    }
  }
}

}  // namespace smgate::engine::cpu::sm3
