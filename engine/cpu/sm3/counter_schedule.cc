#include "engine/cpu/sm3/counter_schedule.h"

#include <algorithm>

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
  uint32_t rows_used = 0;
  for (size_t j = 0; j < kScheduleWords; ++j) {
    // The expansion commutes with rotation, so a word that ignores one counter bit ignores all.
    const uint32_t row = schedules[1][j] != 0 ? rows_used++ : uint32_t{kVaryingWords};
    table.row_of[j] = row * kTableCounters;
    for (size_t i = 0; i < kTableCounters; ++i) table.rows[row][i] = schedules[i][j];
  }
  return table;
}

}  // namespace

constexpr CounterTable kCounterTable = make_table();
static_assert(kCounterTable.row_of[kScheduleWords - 1] == (kVaryingWords - 1) * kTableCounters);

void expand_counter(uint32_t base, uint32_t* words) {
  std::fill_n(words, 16, 0);
  words[0] = base;
  words[1] = 0x80000000;
  words[15] = 8 * (64 + 4);  // The bits of x2 || y2 || counter.
  expand_block(words);
}

}  // namespace smgate::engine::cpu::sm3
