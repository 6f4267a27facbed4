#pragma once

// The kernels behind `Core`. A round is a chain of dependent steps that leaves most of a wide CPU
// idle, so the busiest kernels alternate the rounds of two vectors.

#include "engine/cpu/sm3/core.h"
#include "engine/cpu/sm3/counter_schedule.h"
#include "engine/cpu/sm3/round.h"
#include "engine/cpu/sm3/serial.h"

namespace smgate::engine::cpu::sm3 {
namespace {

/// A vector that runs in halves is two chains already, and a second would only spill registers.
constexpr size_t kVectorsAtOnce = kVectorsRunInHalves ? 1 : 2;

/// The rounds of one block in `kVectors` vectors. The caller sets the first 16 words of `w`.
template <class V, size_t kVectors>
struct Compression {
  /// `next_word(k, j)` makes W_j of vector `k`, 16 rounds before its own round.
  template <class NextWord>
  [[gnu::always_inline]] void run(State<V> (&x)[kVectors], NextWord next_word) {
    const auto extend = [&](size_t k, size_t j) { w[k][j + 16] = next_word(k, j + 16); };
    rounds<0, kEarlyRounds>(x, extend);
    rounds<kEarlyRounds, kScheduleWords - 16>(x, extend);
    rounds<kScheduleWords - 16, kRounds>(x, [](size_t /*k*/, size_t /*j*/) {});
  }

  template <size_t kFrom, size_t kTo, class Extend>
  [[gnu::always_inline]] void rounds(State<V> (&x)[kVectors], Extend extend) {
#pragma GCC unroll 1
    for (size_t first = kFrom; first < kTo; first += 4) {
#pragma GCC unroll 8
      for (size_t step = 0; step < 4 * kVectors; ++step) {
        const size_t j = first + step / kVectors;
        const size_t k = step % kVectors;
        x[k].template round<(kFrom < kEarlyRounds)>(j, w[k][j], w[k][j + 4]);
        extend(k, j);
        keep_in_memory(w);
      }
    }
  }

  V w[kVectors][kScheduleWords];
};

/// Reads the block at `offset` in each of a vector's lanes into `w[0..15]`.
template <class V>
void load_block(const Lane* lanes, size_t offset, V* w) {
#pragma GCC unroll 4
  for (size_t j = 0; j < 16; j += 4) {
    const auto columns =
        load_columns<V>([&](size_t i) { return lanes[i].blocks + offset + 4 * j; });
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) w[j + i] = swap_bytes(columns.words[i]);
  }
}

template <class V, size_t kVectors>
[[gnu::flatten]] void compress_vectors(const Lane* lanes, size_t count) {
  State<V> states[kVectors];  // The rounds need all the registers, so these wait in memory.
  for (size_t k = 0; k < kVectors; ++k) {
    states[k] = State<V>::read([&](size_t offset) {
      return load_columns<V>([&](size_t i) { return lanes[k * kLanes<V> + i].state + offset; });
    });
  }
  Compression<V, kVectors> compression;
  for (size_t offset = 0; offset < count * kBlockSize; offset += kBlockSize) {
    for (size_t k = 0; k < kVectors; ++k) {
      load_block(lanes + k * kLanes<V>, offset, compression.w[k]);
    }
    State<V> x[kVectors];
#pragma GCC unroll 2
    for (size_t k = 0; k < kVectors; ++k) x[k] = states[k];
    keep_in_memory(states);
    compression.run(x, [&](size_t k, size_t j) {
      const V* w = compression.w[k];
      return expand(w[j - 16], w[j - 13], w[j - 9], w[j - 6], w[j - 3]);
    });
#pragma GCC unroll 2
    for (size_t k = 0; k < kVectors; ++k) states[k] = states[k] ^ x[k];
    keep_in_memory(states);
  }
  for (size_t k = 0; k < kVectors; ++k) {
    states[k].write([&](size_t i, size_t offset, U32x4 half) {
      store(lanes[k * kLanes<V> + i].state + offset, half);
    });
  }
}

template <class V>
void compress_two_vectors(const Lane* lanes, size_t count) {
  for (size_t k = 0; k < 2; k += kVectorsAtOnce) {
    compress_vectors<V, kVectorsAtOnce>(lanes + k * kLanes<V>, count);
  }
}

/// Walks a `KeyStream`, with a counter in each lane.
template <class V>
class CounterBlocks {
 public:
  explicit CounterBlocks(const KeyStream& stream)
      : prefix_(State<V>::repeat(stream.prefix)),
        input_(stream.input),
        output_(stream.output),
        base_(stream.counter - stream.counter % kTableCounters),
        column_(stream.counter % kTableCounters) {
    __builtin_memcpy(base_words_, kCounterTable.padding, sizeof base_words_);
    toggle_counter_bits(base_, base_words_);
  }

  const State<V>& prefix() const { return prefix_; }

  /// W_j of the vector that is `ahead` vectors past the current one, within one table.
  V word(size_t ahead, size_t j) const {
    const uint32_t* cells = kCounterTable.cells + column_ + ahead * kLanes<V>;
    return load<V>(cells + kCounterTable.row_of[j]) ^ base_words_[j];
  }

  /// Applies the current vector, given its registers after the last round, and moves to the next.
  void apply(const State<V>& registers) {
    const State<V> x = registers ^ prefix_;
    bits_ |= x.a | x.b | x.c | x.d | x.e | x.f | x.g | x.h;
    x.write([input = input_, output = output_](size_t lane, size_t offset, U32x4 half) {
      const size_t at = lane * kDigestSize + offset;
      store(output + at, load<U32x4>(input + at) ^ half);
    });
    input_ += kLanes<V> * kDigestSize;
    output_ += kLanes<V> * kDigestSize;
    column_ = (column_ + kLanes<V>) % kTableCounters;
    if (column_ == 0) {
      toggle_counter_bits(base_ ^ (base_ + kTableCounters), base_words_);
      base_ += kTableCounters;
    }
  }

  /// The OR of all the key stream's words.
  uint32_t bits() const {
    uint32_t lanes[kLanes<V>];
    store(lanes, bits_);
    uint32_t all = 0;
    for (const uint32_t lane : lanes) all |= lane;
    return all;
  }

 private:
  State<V> prefix_;
  V bits_{};
  const uint8_t* input_;
  uint8_t* output_;
  uint32_t base_;
  size_t column_;
  uint32_t base_words_[kScheduleWords];
};

template <class V>
[[gnu::flatten]] uint32_t apply_key_stream(const KeyStream& stream) {
  CounterBlocks<V> blocks(stream);
  Compression<V, kVectorsAtOnce> compression;
  // Of the block itself, only W_0 varies.
  for (V* w : compression.w) {
    for (size_t j = 1; j < 16; ++j) w[j] = blocks.word(0, j);
  }
  for (size_t done = 0; done < stream.counters; done += kVectorsAtOnce * kLanes<V>) {
    State<V> x[kVectorsAtOnce];
#pragma GCC unroll 2
    for (size_t k = 0; k < kVectorsAtOnce; ++k) {
      compression.w[k][0] = blocks.word(k, 0);
      x[k] = blocks.prefix();
    }
    compression.run(x, [&](size_t k, size_t j) { return blocks.word(k, j); });
#pragma GCC unroll 2
    for (State<V>& state : x) blocks.apply(state);
  }
  return blocks.bits();
}

/// ParaSM2 notes that the KDF has two blocks for each one of C3, and puts the three in one vector.
/// Here the C3 block stays on the scalar units, where its chain is shortest, and the rounds of a
/// full vector of counters are spread between its rounds.
template <class V>
[[gnu::flatten]] uint32_t apply_key_stream_and_hash(const KeyStream& stream, Lane hash) {
  constexpr size_t kHashBlocks = kLanes<V> / 2;  // For each vector of counters.
  static_assert(kHashBlocks % 4 == 0);

  CounterBlocks<V> blocks(stream);
  auto state = State<uint32_t>::repeat(hash.state);
  V w[kScheduleWords];
  for (size_t done = 0; done < stream.counters; done += kLanes<V>) {
    State<V> x = blocks.prefix();
    for (size_t j = 0; j < 4; ++j) w[j] = blocks.word(0, j);
    size_t j = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < kHashBlocks; ++i, hash.blocks += kBlockSize) {
      compress_block(state, hash.blocks, [&](Position at) {
        // The compiler settles the first test, which spares most rounds the second.
        if (at.first % 4 != 0 || at.round() % kHashBlocks != 0) return;
        w[j + 4] = blocks.word(0, j + 4);
        if (j < kEarlyRounds) {
          x.template round<true>(j, w[j], w[j + 4]);
        } else {
          x.template round<false>(j, w[j], w[j + 4]);
        }
        ++j;
      });
    }
    blocks.apply(x);
  }
  write_state(state, hash.state);
  return blocks.bits();
}

template <class V>
constexpr Core make_core(const char* name, size_t min_lanes) {
  static_assert(2 * kLanes<V> <= kMaxLanes && kTableCounters % (2 * kLanes<V>) == 0);
  Core core{.name = name,
            .lanes = kLanes<V>,
            .min_lanes = min_lanes,
            .compress_vector = compress_vectors<V, 1>,
            .compress_two_vectors = compress_two_vectors<V>,
            .apply_key_stream = apply_key_stream<V>};
  if constexpr (kLanes<V> == 1) {
    core.compress_one = [](Lane lane, size_t count) { compress_vectors<V, 1>(&lane, count); };
  } else {
    core.compress_one = compress_one;
  }
  // A narrower vector, or one in halves, needs so many steps that it would hold the hash up.
  if constexpr (kLanes<V> >= 8 && !kVectorsRunInHalves) {
    core.apply_key_stream_and_hash = apply_key_stream_and_hash<V>;
  }
  return core;
}

}  // namespace
}  // namespace smgate::engine::cpu::sm3
