#pragma once

// Arithmetic on four 64-bit words modulo p or n, for any CPU. It runs in constant time.

#include "engine/cpu/sm2/u256.h"

namespace smgate::engine::cpu::sm2 {

/// 1 / `odd` mod 2^64.
constexpr uint64_t inverse_of_word(uint64_t odd) {
  uint64_t inverse = odd;  // Three bits are right, and each of Newton's steps doubles them.
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

/// 1 / `value` mod `modulus`, or zero for zero. The modulus is prime, and the value is below it.
U256 modular_inverse(const U256& value, const U256& modulus);

/// Operands and results are below the modulus. Products are Montgomery's, with R = 2^256.
template <const U256& kOddModulus>
struct PortableArithmetic {
  static constexpr const U256& kModulus = kOddModulus;

  static constexpr U256 sum(const U256& a, const U256& b) {
    U256 low{};
    const uint64_t top = add(low, a, b);
    return reduce_once(low, top, kModulus);
  }

  static constexpr U256 difference(const U256& a, const U256& b) {
    U256 result{};
    const Mask negative = mask_of(subtract(result, a, b));
    add(result, result, select(negative, kModulus, {}));
    return result;
  }

  static constexpr U256 half(const U256& a) {
    U256 even{};
    const uint64_t top = add(even, a, select(mask_of(a[0] & 1), kModulus, {}));
    return shift_right(even, top);
  }

  /// a * b / R.
  [[gnu::noinline]] static constexpr U256 product(const U256& a, const U256& b) {
    constexpr uint64_t kCancel = 0 - inverse_of_word(kModulus[0]);
    U256 low{};
    uint64_t top = 0;  // With `low`, below twice the modulus after each round.
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      U128 high = U128{top} + add_multiple(low, a, b[i]);
      high += add_multiple(low, kModulus, low[0] * kCancel);
      low = {low[1], low[2], low[3], static_cast<uint64_t>(high)};
      top = static_cast<uint64_t>(high >> 64);
    }
    return reduce_once(low, top, kModulus);
  }

  static constexpr U256 square(const U256& a) { return product(a, a); }

 private:
  /// Adds `a` * `factor` to `low`, and returns the word that carries out.
  static constexpr uint64_t add_multiple(U256& low, const U256& a, uint64_t factor) {
    U256 lows{};
    U256 highs{};
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      const U128 wide = U128{a[i]} * factor;
      lows[i] = static_cast<uint64_t>(wide);
      highs[i] = static_cast<uint64_t>(wide >> 64);
    }
    const uint64_t carry = add(low, low, lows);
    return highs[3] + carry + add(low, low, {0, highs[0], highs[1], highs[2]});
  }
};

/// 2^`exponent` mod `kModulus`.
template <const U256& kModulus>
consteval U256 power_of_two(int exponent) {
  U256 power{1};
  for (int i = 0; i < exponent; ++i) power = PortableArithmetic<kModulus>::sum(power, power);
  return power;
}

/// The powers of R that conversions need.
template <const U256& kModulus>
struct Montgomery {
  static constexpr U256 kR = power_of_two<kModulus>(256);
  static constexpr U256 kR2 = power_of_two<kModulus>(512);
  static constexpr U256 kR3 = PortableArithmetic<kModulus>::product(kR2, kR2);
};

}  // namespace smgate::engine::cpu::sm2
