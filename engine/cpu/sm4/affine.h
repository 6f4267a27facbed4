#pragma once

// SM4's S-box is an inversion in GF(2^8) between two affine maps, and so is AES's. The two fields
// are isomorphic, so an instruction that inverts in AES's field serves SM4 too. This file derives
// the maps, while compiling, from the two definitions.

#include <bit>
#include <cstdint>

namespace smgate::engine::cpu::sm4 {
namespace {

/// An affine map of bytes over GF(2).
struct Affine {
  uint8_t columns[8];  ///< What each input bit adds to the output.
  uint8_t constant;

  template <class Function>
  static consteval Affine of(Function function) {
    Affine map{.constant = static_cast<uint8_t>(function(uint8_t{0}))};
    for (int i = 0; i < 8; ++i) {
      map.columns[i] = static_cast<uint8_t>(function(static_cast<uint8_t>(1 << i)) ^ map.constant);
    }
    return map;
  }

  constexpr uint8_t operator()(uint8_t x) const {
    uint8_t y = constant;
    for (int i = 0; i < 8; ++i) y ^= (x >> i & 1) * columns[i];
    return y;
  }

  /// This map after `first`.
  consteval Affine operator*(const Affine& first) const {
    return of([&](uint8_t x) { return (*this)(first(x)); });
  }

  consteval Affine linear_part() const {
    return of([&](uint8_t x) { return (*this)(x) ^ constant; });
  }

  consteval Affine inverse() const {
    return of([&](uint8_t y) {
      uint8_t x = 0;
      while ((*this)(x) != y) ++x;
      return x;
    });
  }
};

/// The product in AES's field, modulo x^8 + x^4 + x^3 + x + 1.
constexpr uint8_t aes_product(uint8_t a, uint8_t b) {
  uint8_t product = 0;
  for (int i = 7; i >= 0; --i) {
    product = static_cast<uint8_t>(product << 1 ^ (product >> 7) * 0x1b ^ (b >> i & 1) * a);
  }
  return product;
}

/// The polynomial with coefficients `bits` at `x`, in AES's field.
constexpr uint8_t evaluate(unsigned bits, uint8_t x) {
  uint8_t value = 0;
  for (int i = 8; i >= 0; --i) value = aes_product(value, x) ^ (bits >> i & 1);
  return value;
}

/// From SM4's field, modulo x^8 + x^7 + x^6 + x^5 + x^4 + x^2 + 1, by a root of that in AES's.
constexpr Affine kToAesField = Affine::of([](uint8_t x) {
  uint8_t root = 0;
  while (evaluate(0x1f5, root) != 0) ++root;
  return evaluate(x, root);
});

/// What follows the inversion in AES's S-box.
constexpr Affine kAesAffine = Affine::of([](uint8_t x) {
  return x ^ std::rotl(x, 1) ^ std::rotl(x, 2) ^ std::rotl(x, 3) ^ std::rotl(x, 4) ^ 0x63;
});

/// What both precedes and follows the inversion in SM4's.
constexpr Affine kSm4Affine = Affine::of([](uint8_t x) {
  return x ^ std::rotl(x, 1) ^ std::rotl(x, 3) ^ std::rotl(x, 6) ^ std::rotl(x, 7) ^ 0xd3;
});

/// S(x) = kAfterInversion(the inverse of kBeforeInversion(x) in AES's field).
constexpr Affine kBeforeInversion = kToAesField * kSm4Affine;
constexpr Affine kAfterInversion = kSm4Affine * kToAesField.inverse();

}  // namespace
}  // namespace smgate::engine::cpu::sm4
