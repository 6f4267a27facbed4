#pragma once

// SM4 (GB/T 32907) in counter mode, once for every lane type and S-box.
//
// Words stay big-endian, as they lie in memory. And they stay in the form that the inversion takes:
// the map before it is applied to the key and the block on entry, and folded into the map after it.

#include "engine/cpu/sm4/core.h"
#include "engine/cpu/sm4/sbox.h"

namespace smgate::engine::cpu::sm4 {
namespace {

constexpr Affine kEnter = kBeforeInversion.linear_part();
constexpr Affine kLeave = kEnter.inverse();

/// From an inverse to `function` of the S-box's output, in the entered form.
template <class Function>
consteval Affine after_sbox(Function function) {
  return kEnter * Affine::of(function) * kAfterInversion;
}

/// FK, and CK ready for the inversion, as they would lie in memory.
constexpr uint32_t kFk[4] = {0xc6bab1a3, 0x5033aa56, 0x97917d67, 0xdc2270b2};
constexpr auto kCk = [] {
  struct {
    uint32_t words[kRounds];
  } ck{};
  for (size_t i = 0; i < 4 * kRounds; ++i) {
    ck.words[i / 4] |= uint32_t{kBeforeInversion(static_cast<uint8_t>(7 * i))} << i % 4 * 8;
  }
  return ck;
}();

/// Rotates big-endian words left by whole bytes.
template <int kBytes, class V>
V rotate_bytes(V x) {
  return rotate_left<32 - 8 * kBytes>(x);
}

template <class Sbox>
class Cipher {
 public:
  using V = typename Sbox::V;

  [[gnu::flatten]] static void expand_keys(Group& group, size_t messages) {
    constexpr size_t kVectors = kLanes<V> == 16 ? 2 : 4;
    if (messages <= kLanes<V>) return expand_vectors<1>(group, 0);
    for (size_t column = 0; column < messages; column += kVectors * kLanes<V>) {
      expand_vectors<kVectors>(group, column);
    }
  }

  /// A round is one long chain, so it takes several vectors in flight to keep the CPU busy. The
  /// last task is repeated where they come out uneven.
  template <size_t kVectors, class Task>
  static void encrypt(Group& group, const Task* tasks, size_t count) {
    constexpr size_t kFewer = kVectors > 2 ? (kVectors + 2) / 4 * 2 : 0;
    for (; count >= kVectors; tasks += kVectors, count -= kVectors) {
      encrypt_vectors<kVectors>(group, tasks);
    }
    if (count > kFewer) {
      Task filled[kVectors];
      for (size_t k = 0; k < kVectors; ++k) filled[k] = tasks[k < count ? k : count - 1];
      encrypt_vectors<kVectors>(group, filled);
    } else if constexpr (kFewer != 0) {
      encrypt<kFewer>(group, tasks, count);
    }
  }

 private:
  /// x xor T(input). With s the S-box's output and t a rotation by one byte, L(s) is
  /// a + t b + t^2 b + t^3 (a + b), for a = s xor s << 2 and b = s <<< 2 within each byte.
  static V add_t(V x, V input) {
    constexpr Affine kA = after_sbox([](uint8_t s) { return s ^ s << 2; });
    constexpr Affine kB = after_sbox([](uint8_t s) { return std::rotl(s, 2); });
    const V inverse = Sbox::invert(input);
    const V a = Sbox::template map_inverse<kA>(inverse);
    const V b = Sbox::template map_inverse<kB>(inverse);
    const V even = rotate_bytes<2>(b) ^ a;
    return xor3(rotate_bytes<3>(even ^ b), even, x);
  }

  /// x xor T'(input), with L'(s) split into bytes in the same way.
  static V add_t_prime(V x, V input) {
    const V inverse = Sbox::invert(input);
    constexpr Affine k0 = after_sbox([](uint8_t s) { return s; });
    constexpr Affine k1 = after_sbox([](uint8_t s) { return s << 5; });
    constexpr Affine k2 = after_sbox([](uint8_t s) { return s >> 3 ^ s << 7; });
    constexpr Affine k3 = after_sbox([](uint8_t s) { return s >> 1; });
    return xor3(rotate_bytes<1>(Sbox::template map_inverse<k1>(inverse)),
                Sbox::template map_inverse<k0>(inverse), x) ^
           (rotate_bytes<2>(Sbox::template map_inverse<k2>(inverse)) ^
            rotate_bytes<3>(Sbox::template map_inverse<k3>(inverse)));
  }

  /// Runs `round(k, i, X_i, X_i+1, X_i+2, X_i+3)`, which gives X_i+4, over `kVectors` vectors.
  template <size_t kVectors, class Round>
  [[gnu::always_inline]] static void run_rounds(Columns<V> (&x)[kVectors], Round round) {
#pragma GCC unroll 1
    for (size_t first = 0; first < kRounds; first += 4) {
#pragma GCC unroll 32
      for (size_t step = 0; step < 4 * kVectors; ++step) {
        const size_t i = step / kVectors;
        const size_t k = step % kVectors;
        V* words = x[k].words;
        words[i] = round(k, first + i, words[i], words[(i + 1) % 4], words[(i + 2) % 4],
                         words[(i + 3) % 4]);
      }
    }
  }

  template <size_t kVectors>
  static void expand_vectors(Group& group, size_t column) {
    Columns<V> x[kVectors];
#pragma GCC unroll 16
    for (size_t step = 0; step < 4 * kVectors; ++step) {
      const size_t i = step % 4;
      const size_t k = step / 4;
      x[k].words[i] = enter(load<V>(&group.keys[i][column + k * kLanes<V>]) ^ kFk[i]);
    }
    run_rounds(x, [&](size_t k, size_t i, V x0, V x1, V x2, V x3) {
      const V key = add_t_prime(x0, xor3(splat<V>(kCk.words[i]), x1, x2) ^ x3);
      store(&group.round_keys[i][column + k * kLanes<V>],
            key ^ kBeforeInversion.constant * 0x01010101U);
      return key;
    });
  }

  template <size_t kVectors, class Task>
  [[gnu::noinline, gnu::flatten]] static void encrypt_vectors(Group& group, const Task* tasks) {
    Columns<V> x[kVectors];
    const uint32_t* keys[kVectors];
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k) {
      const auto [x0, x1, x2, x3] = counter_blocks(group, tasks[k]).words;
      x[k] = {enter(x0), enter(x1), enter(x2), enter(x3)};
      keys[k] = &group.round_keys[0][tasks[k].column];
    }
    run_rounds(x, [&](size_t k, size_t i, V x0, V x1, V x2, V x3) {
      return add_t(x0, xor3(read(tasks[k], keys[k] + i * kGroupSize), x1, x2) ^ x3);
    });
#pragma GCC unroll 8
    for (size_t k = 0; k < kVectors; ++k) {
      const auto [x32, x33, x34, x35] = x[k].words;
      deliver(group, tasks[k], {leave(x35), leave(x34), leave(x33), leave(x32)});
    }
  }

  static V enter(V x) { return Sbox::template map<kEnter>(x); }
  static V leave(V x) { return Sbox::template map<kLeave>(x); }

  // A slice has a message to a lane.

  static V read(const Slice& /*slice*/, const uint32_t* cell) { return load<V>(cell); }

  static Columns<V> counter_blocks(const Group& group, const Slice& slice) {
    if (slice.slot == kHashKeySlot) return {};
    const auto row = [&](const uint32_t* cells) { return load<V>(cells + slice.column); };
    const V counters = slice.slot == kTagMaskSlot
                           ? splat<V>(1)
                           : row(group.tail_counters) + (slice.slot - kTailSlot);
    return {row(group.nonces[0]), row(group.nonces[1]), row(group.nonces[2]), swap_bytes(counters)};
  }

  static void deliver(Group& group, Slice slice, const Columns<V>& blocks) {
    auto* slots = &group.slots[slice.column];
    for_each_lane(blocks, [&](size_t lane, U32x4 block) {
      store(slots[lane] + slice.slot * kBlockSize, block);
    });
  }

  // A strip has one message in all lanes, in the order that a transposition makes contiguous.

  static V read(const Strip& /*strip*/, const uint32_t* cell) { return splat<V>(*cell); }

  static Columns<V> counter_blocks(const Group& group, const Strip& strip) {
    const auto row = [&](const uint32_t* cells) { return splat<V>(cells[strip.column]); };
    const V order = generate<V, uint32_t>([](size_t i) { return i % 4 * kSegments<V> + i / 4; });
    return {row(group.nonces[0]), row(group.nonces[1]), row(group.nonces[2]),
            swap_bytes(order + strip.counter)};
  }

  static void deliver(Group& /*group*/, Strip strip, Columns<V> blocks) {
    transpose_segments(blocks.words);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      store(strip.output + i * sizeof(V), load<V>(strip.input + i * sizeof(V)) ^ blocks.words[i]);
    }
  }
};

}  // namespace
}  // namespace smgate::engine::cpu::sm4
