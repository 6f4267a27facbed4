#pragma once

// The lane types of SM3 and SM4: `uint32_t`, and vectors of 4, 8 and 16 of them. The compiler
// supplies their operators and this file the rest, in the instructions that the including file is
// compiled for. All of it has internal linkage, so the linker cannot hand a function compiled for
// a wide instruction set to a file that must run on a narrow one.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#if defined(__SSSE3__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace smgate::engine::cpu {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Element, size_t kBytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops this attribute from a dependent alias.
  typedef Element Type __attribute__((vector_size(kBytes)));
};

using U32x4 = VectorOf<uint32_t, 16>::Type;
using U32x8 = VectorOf<uint32_t, 32>::Type;
using U32x16 = VectorOf<uint32_t, 64>::Type;

template <class V>
constexpr size_t kLanes = sizeof(V) / 4;

/// A vector is made of 16-byte segments, and the cheap shuffles stay inside them.
template <class V>
constexpr size_t kSegments = sizeof(V) / 16;

/// The bits of `x` as a vector of `Element`.
template <class Element, class V>
auto as(V x) {
  return reinterpret_cast<typename VectorOf<Element, sizeof(V)>::Type>(x);
}

template <class V>
V splat(uint32_t word) {
  return V{} + word;
}

template <class V>
V load(const void* from) {
  V x;
  __builtin_memcpy(&x, from, sizeof x);
  return x;
}

template <class V>
void store(void* to, V x) {
  __builtin_memcpy(to, &x, sizeof x);
}

/// The constant whose `i`th `Element` is `Pick{}(i)`.
template <class V, class Element, class Pick>
V generate(Pick /*pick*/) {
  return []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    constexpr typename VectorOf<Element, sizeof(V)>::Type kElements{
        static_cast<Element>(Pick{}(kIndex))...};
    return as<uint32_t>(kElements);
  }(std::make_index_sequence<sizeof(V) / sizeof(Element)>());
}

/// The `i`th `Element` of the result is number `Pick{}(i)` of `a` followed by `b`.
template <class Element, class V, class Pick>
V shuffle(V a, V b, Pick /*pick*/) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return as<uint32_t>(__builtin_shufflevector(as<Element>(a), as<Element>(b), Pick{}(kIndex)...));
  }(std::make_index_sequence<sizeof(V) / sizeof(Element)>());
}

#if defined(__SSSE3__) || defined(__aarch64__)
template <class V>
constexpr bool kShufflesBytes = kLanes<V> > 1;
#else
template <class V>
constexpr bool kShufflesBytes = false;
#endif

#if defined(__AVX512VL__)
template <class V>
constexpr bool kRotatesAtOnce = true;
#else
template <class V>
constexpr bool kRotatesAtOnce = kLanes<V> == 1;
#endif

template <int kBits, class V>
constexpr V rotate_left(V x) {
  if constexpr (!kRotatesAtOnce<V> && kShufflesBytes<V> && kBits % 8 == 0) {
    return shuffle<uint8_t>(x, x, [](size_t i) { return i - i % 4 + (i + 4 - kBits / 8) % 4; });
  } else {
    return x << kBits | x >> (32 - kBits);
  }
}

#if defined(__aarch64__)
template <int kBits>
  requires(kBits % 8 != 0)
U32x4 rotate_left(U32x4 x) {
  return vsriq_n_u32(x << kBits, x, 32 - kBits);
}
#endif

#if defined(SMGATE_VECTORS_IN_HALVES)
constexpr bool kVectorsRunInHalves = true;

// Only one of such a CPU's four vector pipes can shift, so these two of SM3's rotations use the
// others. The compiler would turn their arithmetic back into shifts.

template <int kBits>
  requires(kBits == 9)
U32x8 rotate_left(U32x8 x) {
  U32x8 doubled;
  U32x8 minus_top_bit;
  asm("vpaddd %1, %1, %0" : "=x"(doubled) : "x"(x));
  asm("vpcmpgtd %1, %2, %0" : "=x"(minus_top_bit) : "x"(x), "x"(U32x8{}));
  return rotate_left<8>(doubled - minus_top_bit);
}

template <int kBits>
  requires(kBits == 19)
U32x8 rotate_left(U32x8 x) {
  U32x8 moved_up;
  asm("vpmulld %2, %1, %0" : "=x"(moved_up) : "x"(x), "xm"(splat<U32x8>(1 << kBits)));
  return moved_up | x >> (32 - kBits);
}
#else
constexpr bool kVectorsRunInHalves = false;
#endif

template <class V>
V swap_bytes(V x) {
  if constexpr (kLanes<V> == 1) {
    return __builtin_bswap32(x);
  } else if constexpr (kShufflesBytes<V>) {
    return shuffle<uint8_t>(x, x, [](size_t i) { return i ^ 3; });
  } else {
    return rotate_left<8>(x & 0xff00ff00) | rotate_left<24>(x & 0x00ff00ff);
  }
}

/// `Function{}(a, b, c)`, for any bitwise function. AVX-512 does it from its truth table, in the
/// register of `b`.
template <class V, class Function>
constexpr V bitwise(V a, V b, V c, Function function) {
#if defined(__AVX512VL__)
  [[maybe_unused]] constexpr int kTable = Function{}(0xcc, 0xf0, 0xaa) & 0xff;
  const auto raw = [](auto x) { return as<long long>(x); };
  if constexpr (kLanes<V> == 16) {
    return as<uint32_t>(_mm512_ternarylogic_epi32(raw(b), raw(a), raw(c), kTable));
  } else if constexpr (kLanes<V> == 8) {
    return as<uint32_t>(_mm256_ternarylogic_epi32(raw(b), raw(a), raw(c), kTable));
  } else if constexpr (kLanes<V> == 4) {
    return as<uint32_t>(_mm_ternarylogic_epi32(raw(b), raw(a), raw(c), kTable));
  }
#endif
  return function(a, b, c);
}

/// Keeps the compiler from merging the steps before and after a word into slower ones.
template <class V>
V opaque(V x) {
  if constexpr (kLanes<V> == 1) asm("" : "+r"(x));
  return x;
}

/// Makes the compiler read `x` from memory again, in place of holding on to it in registers.
template <class T>
void keep_in_memory(T& x) {
  asm("" : "+m"(x));
}

/// In these three, `late` is the operand with the shortest path to the result.
template <class V>
constexpr V xor3(V late, V b, V c) {
  return bitwise(late, b, c, [](auto x, auto y, auto z) { return x ^ (y ^ z); });
}

template <class V>
V majority(V late, V b, V c) {
  if constexpr (kLanes<V> == 1) {
    // The two halves share no bit. This form needs no copy of an operand.
    const V differ = opaque(b ^ c);
    const V agreed = ~differ & c;
    return agreed + (differ & late);
  }
  return bitwise(late, b, c, [](auto x, auto y, auto z) { return (x & (y | z)) | (y & z); });
}

template <class V>
V choose(V late, V if_set, V if_clear) {
  return bitwise(late, if_set, if_clear, [](auto x, auto y, auto z) { return (x & (y ^ z)) ^ z; });
}

/// The vector whose segment `s` is `segment(s)`.
template <class V, class Segment>
V join_segments(Segment segment) {
#if defined(__AVX2__)
  const auto raw = [&](size_t s) { return as<long long>(segment(s)); };
  if constexpr (kSegments<V> == 4) {
    __m512i x = _mm512_inserti32x4(_mm512_castsi128_si512(raw(0)), raw(1), 1);
    x = _mm512_inserti32x4(x, raw(2), 2);
    return as<uint32_t>(_mm512_inserti32x4(x, raw(3), 3));
  } else if constexpr (kSegments<V> == 2) {
    return as<uint32_t>(_mm256_set_m128i(raw(1), raw(0)));
  }
#endif
  if constexpr (kSegments<V> == 1) return segment(0);
}

/// Calls `use(s, segment)` for each segment of `x`.
template <class V, class Use>
void for_each_segment(V x, Use use) {
  [&]<size_t... kS>(std::index_sequence<kS...>) {
    (use(kS, __builtin_shufflevector(x, x, 4 * kS, 4 * kS + 1, 4 * kS + 2, 4 * kS + 3)), ...);
  }(std::make_index_sequence<kSegments<V>>());
}

/// In each segment, alternates the `Element`s of one half of `a` with those of `b`.
template <class Element, size_t kHalf, class V>
V interleave(V a, V b) {
  return shuffle<Element>(a, b, [](size_t i) {
    constexpr size_t kCount = 16 / sizeof(Element);
    return i - i % kCount + (kHalf * kCount + i % kCount) / 2 + i % 2 * kCount * kSegments<V>;
  });
}

/// Transposes the 4 x 4 matrix that each segment of `x[0..3]` holds.
template <class V>
void transpose_segments(V* x) {
  const V low01 = interleave<uint32_t, 0>(x[0], x[1]);
  const V high01 = interleave<uint32_t, 1>(x[0], x[1]);
  const V low23 = interleave<uint32_t, 0>(x[2], x[3]);
  const V high23 = interleave<uint32_t, 1>(x[2], x[3]);
  x[0] = interleave<uint64_t, 0>(low01, low23);
  x[1] = interleave<uint64_t, 1>(low01, low23);
  x[2] = interleave<uint64_t, 0>(high01, high23);
  x[3] = interleave<uint64_t, 1>(high01, high23);
}

/// Four words of every lane: `words[i]` holds the `i`th.
template <class V>
struct Columns {
  V words[4];
};

/// Reads 16 bytes at `address(lane)` for each lane.
template <class V, class Address>
Columns<V> load_columns(Address address) {
  Columns<V> x;
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) {
    if constexpr (kLanes<V> == 1) {
      x.words[i] = load<V>(address(0) + 4 * i);
    } else {
      x.words[i] = join_segments<V>([&](size_t s) { return load<U32x4>(address(4 * s + i)); });
    }
  }
  if constexpr (kLanes<V> > 1) transpose_segments(x.words);
  return x;
}

/// Hands each lane's words to `use(lane, U32x4)`.
template <class V, class Use>
void for_each_lane(Columns<V> x, Use use) {
  if constexpr (kLanes<V> == 1) {
    use(0, U32x4{x.words[0], x.words[1], x.words[2], x.words[3]});
  } else {
    transpose_segments(x.words);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      for_each_segment(x.words[i], [&](size_t s, U32x4 words) { use(4 * s + i, words); });
    }
  }
}

}  // namespace
}  // namespace smgate::engine::cpu
