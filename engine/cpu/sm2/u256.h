#pragma once

// 256-bit integers and the curve's constants. Everything here runs in constant time.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace smgate::engine::cpu::sm2 {

/// Least significant word first.
using U256 = std::array<uint64_t, 4>;

using U128 = __uint128_t;

/// All ones for true, zero for false.
using Mask = uint64_t;

// The curve y^2 = x^3 - 3x + b over GF(p), and its generator of prime order n (GB/T 32918.5).
inline constexpr U256 kP{0xffffffffffffffff, 0xffffffff00000000, 0xffffffffffffffff,
                         0xfffffffeffffffff};
inline constexpr U256 kN{0x53bbf40939d54123, 0x7203df6b21c6052b, 0xffffffffffffffff,
                         0xfffffffeffffffff};
inline constexpr U256 kB{0xddbcbd414d940e93, 0xf39789f515ab8f92, 0x4d5a9e4bcf6509a7,
                         0x28e9fa9e9d9f5e34};
inline constexpr U256 kGx{0x715a4589334c74c7, 0x8fe30bbff2660be1, 0x5f9904466a39c994,
                          0x32c4ae2c1f198119};
inline constexpr U256 kGy{0x02df32e52139f0a0, 0xd0a9877cc62a4740, 0x59bdcee36b692153,
                          0xbc3736a2f4f6779c};

/// The mask for a `bit` of 0 or 1. The compiler loses track of its two values, and so cannot turn
/// a use of it into a branch.
constexpr Mask mask_of(uint64_t bit) {
  Mask mask = 0 - bit;
  if (!std::is_constant_evaluated()) asm("" : "+r"(mask));
  return mask;
}

constexpr U256 select(Mask mask, const U256& if_set, const U256& if_clear) {
  U256 result{};
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) result[i] = if_clear[i] ^ (mask & (if_set[i] ^ if_clear[i]));
  return result;
}

constexpr uint64_t add_with_carry(uint64_t a, uint64_t b, uint8_t& carry) {
#if defined(__x86_64__)
  // Only this form has GCC keep the carry in the flags.
  if (!std::is_constant_evaluated()) {
    unsigned long long sum = 0;
    carry = __builtin_ia32_addcarryx_u64(carry, a, b, &sum);
    return sum;
  }
#endif
  const U128 sum = U128{a} + b + carry;
  carry = static_cast<uint8_t>(sum >> 64);
  return static_cast<uint64_t>(sum);
}

/// Returns the carry.
constexpr uint64_t add(U256& sum, const U256& a, const U256& b) {
  uint8_t carry = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) sum[i] = add_with_carry(a[i], b[i], carry);
  return carry;
}

/// Returns the borrow.
constexpr uint64_t subtract(U256& difference, const U256& a, const U256& b) {
  uint8_t carry = 1;
  const U256 complement{~b[0], ~b[1], ~b[2], ~b[3]};
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) difference[i] = add_with_carry(a[i], complement[i], carry);
  return carry ^ 1;
}

constexpr Mask is_zero(const U256& a) {
  const uint64_t bits = a[0] | a[1] | a[2] | a[3];
  return mask_of((~bits & (bits - 1)) >> 63);
}

constexpr Mask is_less(const U256& a, const U256& b) {
  U256 difference{};
  return mask_of(subtract(difference, a, b));
}

/// Reduces `top` * 2^256 + `low`, which is below twice the modulus.
constexpr U256 reduce_once(const U256& low, uint64_t top, const U256& modulus) {
  U256 less{};
  const uint64_t borrow = subtract(less, low, modulus);
  return select(mask_of(borrow & ~top), low, less);
}

/// Halves `top` * 2^256 + `low`, rounding down.
constexpr U256 shift_right(const U256& low, uint64_t top) {
  return {low[0] >> 1 | low[1] << 63, low[1] >> 1 | low[2] << 63, low[2] >> 1 | low[3] << 63,
          low[3] >> 1 | top << 63};
}

static_assert(std::endian::native == std::endian::little);

/// Reads 32 bytes.
inline U256 load_big_endian(const uint8_t* bytes) {
  U256 value;
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + 8 * i, 8);
    value[3 - i] = __builtin_bswap64(word);
  }
  return value;
}

/// Writes 32 bytes.
inline void store_big_endian(const U256& value, uint8_t* bytes) {
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) {
    const uint64_t word = __builtin_bswap64(value[3 - i]);
    std::memcpy(bytes + 8 * i, &word, 8);
  }
}

}  // namespace smgate::engine::cpu::sm2
