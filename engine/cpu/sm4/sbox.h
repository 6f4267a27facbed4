#pragma once

// Three ways to work on every byte of a vector without reading memory by a secret index. Each has
//   map<kMap>(x)                  an affine map
//   map_inverse<kMap>(invert(x))  the same of the inverse in AES's field
// where one `invert` can serve several maps.

#include "engine/cpu/sm4/affine.h"
#include "engine/cpu/words.h"

namespace smgate::engine::cpu::sm4 {
namespace {

/// With masks and additions alone.
struct ArithmeticSbox {
  using V = U32x4;

  template <Affine kMap>
  static V map(V x) {
    V y = splat<V>(kMap.constant * 0x01010101U);
#pragma GCC unroll 8
    for (int i = 7; i >= 0; --i, x = doubled(x)) y ^= top_bits(x) & kMap.columns[i] * 0x01010101U;
    return y;
  }

  /// x^254. Squaring is linear in this field.
  [[gnu::noinline, gnu::flatten]] static V invert(V x) {
    constexpr Affine kSquare = Affine::of([](uint8_t a) { return aes_product(a, a); });
    const V x2 = map<kSquare>(x);
    const V x3 = product(x2, x);
    const V x12 = map<kSquare * kSquare>(x3);
    const V x240 = map<kSquare * kSquare * kSquare * kSquare>(product(x12, x3));
    return product(product(x2, x12), x240);
  }

  template <Affine kMap>
  static V map_inverse(V inverse) {
    return map<kMap>(inverse);
  }

 private:
  static V top_bits(V x) { return as<uint32_t>(as<int8_t>(x) < 0); }
  static V doubled(V x) { return as<uint32_t>(as<uint8_t>(x) + as<uint8_t>(x)); }

  static V product(V a, V b) {
    V sum{};
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i, b = doubled(b)) {
      sum = doubled(sum) ^ (top_bits(sum) & 0x1b1b1b1b) ^ (top_bits(b) & a);
    }
    return sum;
  }
};

#if defined(__AES__) || defined(__ARM_FEATURE_AES) || defined(__ARM_FEATURE_CRYPTO)

/// With AES's last round, and a 16-entry table in a register for each half of a byte.
template <class Vector>
struct AesSbox {
  using V = Vector;

  template <Affine kMap>
  static V map(V x) {
    const V low = generate<V, uint8_t>([](size_t i) { return kMap(i % 16); });
    const V high = generate<V, uint8_t>([](size_t i) { return kMap(i % 16 * 16) ^ kMap.constant; });
    return look_up(low, x & 0x0f0f0f0f) ^ look_up(high, x >> 4 & 0x0f0f0f0f);
  }

  /// AES's S-box. The shuffle cancels the round's ShiftRows.
  static V invert(V x) {
    return last_round(shuffle<uint8_t>(x, x, [](size_t i) { return i - i % 16 + i * 13 % 16; }));
  }

  template <Affine kMap>
  static V map_inverse(V substituted) {
    return map<kMap * kAesAffine.inverse()>(substituted);
  }

 private:
#if defined(__aarch64__)
  static V look_up(V table, V x) {
    return as<uint32_t>(vqtbl1q_u8(as<uint8_t>(table), as<uint8_t>(x)));
  }

  static V last_round(V x) { return as<uint32_t>(vaeseq_u8(as<uint8_t>(x), uint8x16_t{})); }
#else
  static V look_up(V table, V x) {
    if constexpr (kLanes<V> == 4) {
      return as<uint32_t>(_mm_shuffle_epi8(as<long long>(table), as<long long>(x)));
    } else {
      return as<uint32_t>(_mm256_shuffle_epi8(as<long long>(table), as<long long>(x)));
    }
  }

  static V last_round(V x) {
#if defined(__VAES__)
    return as<uint32_t>(_mm256_aesenclast_epi128(as<long long>(x), __m256i{}));
#else
    U32x4 segments[kSegments<V>];
    for_each_segment(x, [&](size_t s, U32x4 segment) {
      segments[s] = as<uint32_t>(_mm_aesenclast_si128(as<long long>(segment), __m128i{}));
    });
    return join_segments<V>([&](size_t s) { return segments[s]; });
#endif
  }
#endif
};

#endif
#if defined(__GFNI__)

/// With one instruction for an inversion and a map together.
template <class Vector>
struct GfniSbox {
  using V = Vector;

  template <Affine kMap>
  static V map(V x) {
    const auto bytes = as<long long>(x);
    if constexpr (kLanes<V> == 8) {
      return as<uint32_t>(_mm256_gf2p8affine_epi64_epi8(bytes, matrix<kMap>(), kMap.constant));
    } else {
      return as<uint32_t>(_mm512_gf2p8affine_epi64_epi8(bytes, matrix<kMap>(), kMap.constant));
    }
  }

  static V invert(V x) { return x; }

  template <Affine kMap>
  static V map_inverse(V x) {
    const auto bytes = as<long long>(x);
    if constexpr (kLanes<V> == 8) {
      return as<uint32_t>(_mm256_gf2p8affineinv_epi64_epi8(bytes, matrix<kMap>(), kMap.constant));
    } else {
      return as<uint32_t>(_mm512_gf2p8affineinv_epi64_epi8(bytes, matrix<kMap>(), kMap.constant));
    }
  }

 private:
  /// Byte 7 - i of each eight selects the input bits of output bit i.
  template <Affine kMap>
  static auto matrix() {
    return as<long long>(generate<V, uint8_t>([](size_t byte) {
      int row = 0;
      for (int i = 0; i < 8; ++i) row |= (kMap.columns[i] >> (7 - byte % 8) & 1) << i;
      return row;
    }));
  }
};

#endif

}  // namespace
}  // namespace smgate::engine::cpu::sm4
