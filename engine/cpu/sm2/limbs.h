#pragma once

// What the vector fields share.

#include "engine/cpu/sm2/field.h"
#include "engine/cpu/sm2/kernels.h"

namespace smgate::engine::cpu::sm2 {

/// Converts between four 64-bit words and `kCount` limbs of `kBits`, in every lane.
///
/// The limbs have `kSpareBits` more than 256, and their Montgomery factor R is larger by as much.
/// So a shift by `kSpareBits` is all that it takes to move a value from one form to the other.
template <int kCount, int kBits>
struct Radix {
  static constexpr int kSpareBits = kCount * kBits - 256;
  static constexpr uint64_t kMask = (uint64_t{1} << kBits) - 1;

  template <class Vector>
  [[gnu::always_inline]] static void split(const Vector (&words)[4], Vector (&limbs)[kCount]) {
    limbs[0] = words[0] << kSpareBits & kMask;
#pragma GCC unroll 9
    for (int i = 1; i < kCount; ++i) {
      const int word = (i * kBits - kSpareBits) / 64;
      const int bit = (i * kBits - kSpareBits) % 64;
      Vector limb = words[word] >> bit;
      if (bit + kBits > 64) limb = limb | words[word + 1] << (64 - bit);
      limbs[i] = limb & kMask;
    }
  }

  /// Each limb is in [0, 2^kBits). The spare bits, at the bottom, are dropped.
  template <class Vector>
  [[gnu::always_inline]] static void join(const Vector (&limbs)[kCount], Vector (&words)[4]) {
    words[0] = limbs[0] >> kSpareBits;
    words[1] = words[2] = words[3] = Vector{};
#pragma GCC unroll 9
    for (int i = 1; i < kCount; ++i) {
      const int word = (i * kBits - kSpareBits) / 64;
      const int bit = (i * kBits - kSpareBits) % 64;
      words[word] = words[word] | limbs[i] << bit;
      if (bit + kBits > 64) words[word + 1] = limbs[i] >> (64 - bit);
    }
  }
};

/// Inverts all the lanes with one scalar inversion.
template <class F>
F invert_lanes(const F& a) {
  PerLane<U256, F> values;
  a.store(values.lanes);
  kMulxKernels.invert({&values[0], F::kLanes});
  return mul(F::load(values.lanes), F::one());
}

}  // namespace smgate::engine::cpu::sm2
