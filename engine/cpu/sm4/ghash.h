#pragma once

// GHASH (NIST SP 800-38D), once for every vector width. A block fills a segment with its bytes
// reversed, which turns GHASH into POLYVAL (RFC 8452, appendix A) and its reduction into two
// carry-less multiplications.

#include "engine/cpu/sm4/core.h"
#include "engine/cpu/words.h"

namespace smgate::engine::cpu::sm4 {
namespace {

using U64x2 = VectorOf<uint64_t, 16>::Type;

/// In each segment, the carry-less product of half `kHalf` of `a` and the same half of `b`.
template <int kHalf, class V>
V carryless_product(V a, V b) {
#if defined(__PCLMUL__)
  const auto x = as<long long>(a);
  const auto y = as<long long>(b);
  if constexpr (kSegments<V> == 4) {
    return as<uint32_t>(_mm512_clmulepi64_epi128(x, y, kHalf * 0x11));
  } else if constexpr (kSegments<V> == 2) {
    return as<uint32_t>(_mm256_clmulepi64_epi128(x, y, kHalf * 0x11));
  } else {
    return as<uint32_t>(_mm_clmulepi64_si128(x, y, kHalf * 0x11));
  }
#elif defined(__ARM_FEATURE_AES) || defined(__ARM_FEATURE_CRYPTO)
  return vreinterpretq_u32_p128(vmull_p64(as<uint64_t>(a)[kHalf], as<uint64_t>(b)[kHalf]));
#else
  // Integer products of every fifth bit: at most 13 terms meet, so carries stay in the gaps.
  using Wide = unsigned __int128;
  constexpr uint64_t kFifths = 0x1084210842108421;
  constexpr Wide kWideFifths = Wide{kFifths} << 65 | kFifths;
  const uint64_t x = as<uint64_t>(a)[kHalf];
  const uint64_t y = as<uint64_t>(b)[kHalf];
  Wide product = 0;
#pragma GCC unroll 1
  for (int place = 0; place < 5; ++place) {
    Wide sum = 0;
#pragma GCC unroll 5
    for (int i = 0; i < 5; ++i)
      sum ^= Wide{x & kFifths << i} * (y & kFifths << (place + 5 - i) % 5);
    product |= sum & kWideFifths << place;
  }
  return load<V>(&product);
#endif
}

template <class V>
V swap_halves(V x) {
  return shuffle<uint32_t>(x, x, [](size_t i) { return i ^ 2; });
}

template <class V>
V reverse_blocks(V x) {
  if constexpr (kShufflesBytes<V>) {
    return shuffle<uint8_t>(x, x, [](size_t i) { return i ^ 15; });
  } else {
    return swap_bytes(shuffle<uint32_t>(x, x, [](size_t i) { return i ^ 3; }));
  }
}

/// x^127 + x^126 + x^121 + 1: POLYVAL's modulus, less x^128.
template <class V>
V modulus() {
  return generate<V, uint64_t>([](size_t i) { return i % 2 == 0 ? 1 : uint64_t{0xc2} << 56; });
}

/// A sum of products in each segment, as Karatsuba's three parts, reduced once at the end.
template <class V>
class Products {
 public:
  void add(V a, V b) {
    low_ ^= carryless_product<0>(a, b);
    high_ ^= carryless_product<1>(a, b);
    cross_ ^= carryless_product<0>(a ^ swap_halves(a), b ^ swap_halves(b));
  }

  V reduced() const { return fold(fold(low_, xor3(cross_, low_, high_)), high_); }

 private:
  /// `upper` plus `lower` divided by x^64.
  static V fold(V lower, V upper) {
    return xor3(carryless_product<0>(lower, swap_halves(modulus<V>())), swap_halves(lower), upper);
  }

  V low_{};
  V cross_{};
  V high_{};
};

template <class V>
V field_product(V a, V b) {
  Products<V> product;
  product.add(a, b);
  return product.reduced();
}

/// The first `size` bytes of 8, and zeros.
inline uint64_t load_up_to_8(const uint8_t* bytes, size_t size) {
  if (size >= 8) return load<uint64_t>(bytes);
  if (size >= 4) {
    return load<uint32_t>(bytes) | uint64_t{load<uint32_t>(bytes + size - 4)} << 8 * (size - 4);
  }
  uint64_t word = 0;
  for (size_t i = 0; i < size; ++i) word |= uint64_t{bytes[i]} << 8 * i;
  return word;
}

/// The first `size` bytes of a vector, and zeros. It is put together in registers, because a load
/// stalls on a buffer that smaller stores have just filled.
template <class V>
V load_partly(const uint8_t* bytes, size_t size) {
#if defined(__AVX512BW__)
  return as<uint32_t>(_mm512_maskz_loadu_epi8(_bzhi_u64(~uint64_t{0}, size), bytes));
#else
  const auto half = [&](size_t at) { return at < size ? load_up_to_8(bytes + at, size - at) : 0; };
  return join_segments<V>([&](size_t s) {
    if (size >= 16 * s + 16) return load<U32x4>(bytes + 16 * s);
    return as<uint32_t>(U64x2{half(16 * s), half(16 * s + 8)});
  });
#endif
}

/// Multiplies several vectors of blocks by successive powers of the key, and reduces once for all.
template <class V>
class Ghash {
 public:
  [[gnu::flatten]] static void make_tags(const TagTask* tasks, size_t count) {
    Ghash ghash;
    for (const TagTask* task = tasks; task != tasks + count; ++task) {
      if (!task->same_key) ghash.set_key(task->slots + kHashKeySlot * kBlockSize);
      ghash.extend_powers(task->associated_size + task->ciphertext_size);
      U32x4 sum = ghash.absorb(U32x4{}, task->associated, task->associated_size);
      sum = ghash.absorb(sum, task->ciphertext, task->ciphertext_size);
      const U64x2 bits{8 * task->ciphertext_size, 8 * task->associated_size};
      sum = field_product(sum ^ as<uint32_t>(bits), ghash.powers_[kMaxPowers - 1]);
      store(task->tag, reverse_blocks(sum) ^ load<U32x4>(task->slots + kTagMaskSlot * kBlockSize));
    }
  }

 private:
  static constexpr size_t kWidth = kSegments<V>;
  static constexpr size_t kMaxVectors = 8;
  static constexpr size_t kMaxPowers = kMaxVectors * kWidth;

  /// H^n down to H^(n - kWidth + 1), with zeros for powers below 1.
  V powers_from(size_t n) const { return load<V>(&powers_[kMaxPowers - n]); }

  void set_key(const uint8_t* key) {
    // POLYVAL's key is GHASH's times x.
    const U32x4 h = reverse_blocks(load<U32x4>(key));
    const U32x4 top_bits = as<uint32_t>(as<int32_t>(h) >> 31);
    const U32x4 carries = __builtin_shufflevector(top_bits, top_bits, 3, 0, 1, 2) & 1;
    const U32x4 overflow = __builtin_shufflevector(top_bits, top_bits, 3, 3, 3, 3);
    U32x4 first[kWidth] = {(h << 1 | carries) ^ (overflow & U32x4{0, 0, 0, 0xc2000000})};
#pragma GCC unroll 4
    for (size_t i = 1; i < kWidth; ++i) first[i] = field_product(first[i / 2], first[(i - 1) / 2]);
    store(&powers_[kMaxPowers - kWidth],
          join_segments<V>([&](size_t s) { return first[kWidth - 1 - s]; }));
    store(&powers_[kMaxPowers], V{});
    known_ = kWidth;
  }

  /// Doubles the powers for as long as a message of `size` bytes repays it.
  void extend_powers(size_t size) {
    for (; known_ < kMaxPowers && 2 * known_ * kBlockSize <= size; known_ *= 2) {
      const V highest =
          join_segments<V>([&](size_t /*s*/) { return powers_[kMaxPowers - known_]; });
      for (size_t n = kWidth; n <= known_; n += kWidth) {
        store(&powers_[kMaxPowers - known_ - n], field_product(powers_from(n), highest));
      }
    }
  }

  /// Takes in `size` bytes, padded to whole blocks.
  U32x4 absorb(U32x4 sum, const uint8_t* bytes, size_t size) const {
    const size_t step = known_ * kBlockSize;
    for (; size > step; bytes += step, size -= step) sum = absorb_at_once(sum, bytes, step);
    return size == 0 ? sum : absorb_at_once(sum, bytes, size);
  }

  /// `size` is 1 byte to `known_` blocks.
  U32x4 absorb_at_once(U32x4 sum, const uint8_t* bytes, size_t size) const {
    const size_t blocks = (size + kBlockSize - 1) / kBlockSize;
    const auto blocks_at = [&](size_t at) {
      return reverse_blocks(size - at >= sizeof(V) ? load<V>(bytes + at)
                                                   : load_partly<V>(bytes + at, size - at));
    };
    Products<V> products;
    for (size_t at = sizeof(V); at < size; at += sizeof(V)) {
      products.add(blocks_at(at), powers_from(blocks - at / kBlockSize));
    }
    // Only the first vector waits for the sum so far, so it goes last.
    const V carried = join_segments<V>([&](size_t s) { return s == 0 ? sum : U32x4{}; });
    products.add(blocks_at(0) ^ carried, powers_from(blocks));

    U32x4 total{};
    for_each_segment(products.reduced(), [&](size_t /*s*/, U32x4 part) { total ^= part; });
    return total;
  }

  alignas(V) U32x4 powers_[kMaxPowers + kWidth];  // Descending to H, then zeros.
  size_t known_ = 0;
};

}  // namespace
}  // namespace smgate::engine::cpu::sm4
