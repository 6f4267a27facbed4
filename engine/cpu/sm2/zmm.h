#pragma once

#include <immintrin.h>

#include "engine/cpu/sm2/u256.h"

namespace smgate::engine::cpu::sm2 {

using Register [[gnu::vector_size(64)]] = uint64_t;
using SignedRegister [[gnu::vector_size(64)]] = int64_t;
using HalfRegister [[gnu::vector_size(32)]] = uint64_t;

/// `kCount` AVX-512 registers of 64-bit lanes that act as one. With two, each operation issues a
/// pair of independent instructions, and the one hides the latency of the other.
template <size_t kCount>
struct Zmm {
  Register part[kCount];

  template <class PartAt>
  [[gnu::always_inline]] static Zmm each(PartAt part_at) {
    Zmm result;
#pragma GCC unroll 2
    for (size_t i = 0; i < kCount; ++i) result.part[i] = part_at(i);
    return result;
  }

  [[gnu::always_inline]] static Zmm all(uint64_t value) {
    return each([&](size_t) { return Register{} + value; });
  }

  [[gnu::always_inline]] friend Zmm operator+(const Zmm& a, const Zmm& b) {
    return each([&](size_t i) { return a.part[i] + b.part[i]; });
  }
  [[gnu::always_inline]] friend Zmm operator-(const Zmm& a, const Zmm& b) {
    return each([&](size_t i) { return a.part[i] - b.part[i]; });
  }
  [[gnu::always_inline]] friend Zmm operator|(const Zmm& a, const Zmm& b) {
    return each([&](size_t i) { return a.part[i] | b.part[i]; });
  }
  [[gnu::always_inline]] friend Zmm operator&(const Zmm& a, uint64_t mask) {
    return each([&](size_t i) { return a.part[i] & mask; });
  }
  [[gnu::always_inline]] friend Zmm operator<<(const Zmm& a, int bits) {
    return each([&](size_t i) { return a.part[i] << bits; });
  }
  [[gnu::always_inline]] friend Zmm operator>>(const Zmm& a, int bits) {
    return each([&](size_t i) { return a.part[i] >> bits; });
  }
  [[gnu::always_inline]] friend Zmm shift_signed(const Zmm& a, int bits) {
    return each([&](size_t i) { return Register(SignedRegister(a.part[i]) >> bits); });
  }
  [[gnu::always_inline]] friend Zmm blend(const Zmm& mask, const Zmm& if_set, const Zmm& if_clear) {
    return each([&](size_t i) {
      return (if_set.part[i] & mask.part[i]) | (if_clear.part[i] & ~mask.part[i]);
    });
  }

  /// Multiplies the low 52 bits of a and b. Adds the product's low 52 bits to `low`, and the rest
  /// to `high`.
  [[gnu::always_inline]] friend void add_product(Zmm& low, Zmm& high, const Zmm& a, const Zmm& b) {
#pragma GCC unroll 2
    for (size_t i = 0; i < kCount; ++i) {
      const auto x = __m512i(a.part[i]);
      const auto y = __m512i(b.part[i]);
      low.part[i] = Register(_mm512_madd52lo_epu64(__m512i(low.part[i]), x, y));
      high.part[i] = Register(_mm512_madd52hi_epu64(__m512i(high.part[i]), x, y));
    }
  }

  /// Sets `words[w]` to word w of each lane's integer.
  [[gnu::always_inline]] static void gather(const U256* lanes, Zmm (&words)[4]) {
#pragma GCC unroll 4
    for (size_t w = 0; w < 4; ++w) {
      words[w] = each([&](size_t i) {
        HalfRegister low;
        HalfRegister high;
        std::memcpy(&low, &lanes[8 * i + w], sizeof low);
        std::memcpy(&high, &lanes[8 * i + w + 4], sizeof high);
        return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
      });
    }
    transpose_halves(words);
  }

  /// The reverse of `gather`. It overwrites `words`.
  [[gnu::always_inline]] static void scatter(Zmm (&words)[4], U256* lanes) {
    transpose_halves(words);
#pragma GCC unroll 8
    for (size_t at = 0; at < 4 * kCount; ++at) {
      const Register both = words[at % 4].part[at / 4];
      const HalfRegister low = __builtin_shufflevector(both, both, 0, 1, 2, 3);
      const HalfRegister high = __builtin_shufflevector(both, both, 4, 5, 6, 7);
      std::memcpy(&lanes[at / 4 * 8 + at % 4], &low, sizeof low);
      std::memcpy(&lanes[at / 4 * 8 + at % 4 + 4], &high, sizeof high);
    }
  }

 private:
  /// Transposes the 4 x 4 matrix in each half of each register.
  [[gnu::always_inline]] static void transpose_halves(Zmm (&rows)[4]) {
#pragma GCC unroll 2
    for (size_t i = 0; i < kCount; ++i) {
      Register pairs[4];
#pragma GCC unroll 2
      for (size_t r = 0; r < 4; r += 2) {
        const Register a = rows[r].part[i];
        const Register b = rows[r + 1].part[i];
        pairs[r] = __builtin_shufflevector(a, b, 0, 8, 2, 10, 4, 12, 6, 14);
        pairs[r + 1] = __builtin_shufflevector(a, b, 1, 9, 3, 11, 5, 13, 7, 15);
      }
#pragma GCC unroll 2
      for (size_t r = 0; r < 2; ++r) {
        rows[r].part[i] = __builtin_shufflevector(pairs[r], pairs[r + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        rows[r + 2].part[i] =
            __builtin_shufflevector(pairs[r], pairs[r + 2], 2, 3, 10, 11, 6, 7, 14, 15);
      }
    }
  }
};

}  // namespace smgate::engine::cpu::sm2
