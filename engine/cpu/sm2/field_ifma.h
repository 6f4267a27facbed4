#pragma once

// Arithmetic modulo p in the lanes of AVX-512, with the 52-bit multiplier of IFMA.

#include "engine/cpu/sm2/bounds.h"
#include "engine/cpu/sm2/limbs.h"
#include "engine/cpu/sm2/zmm.h"

namespace smgate::engine::cpu::sm2 {

/// Five signed limbs in radix 2^52 that have not been carried: what adding field elements gives.
template <size_t kRegisters>
struct IfmaSum {
  using Vector = Zmm<kRegisters>;

  Vector limb[5];
  /// In units of p. It bounds the limbs too, as only a few elements are ever added.
  [[no_unique_address]] Range value;

  template <class LimbAt>
  [[gnu::always_inline]] static IfmaSum each_limb(LimbAt limb_at, Range value) {
    return {{limb_at(0), limb_at(1), limb_at(2), limb_at(3), limb_at(4)}, value};
  }

  [[gnu::always_inline]] friend IfmaSum operator+(const IfmaSum& a, const IfmaSum& b) {
    return each_limb([&](int i) { return a.limb[i] + b.limb[i]; }, a.value + b.value);
  }

  [[gnu::always_inline]] friend IfmaSum operator-(const IfmaSum& a, const IfmaSum& b) {
    return each_limb([&](int i) { return a.limb[i] - b.limb[i]; }, a.value - b.value);
  }
};

/// A field type (see field.h) of five limbs in [0, 2^52), with R = 2^260, about 16p. The multiplier
/// ignores any higher bits, so every element is carried, and has a value in [0, 16].
template <size_t kRegisters>
struct IfmaField : IfmaSum<kRegisters> {
  using Sum = IfmaSum<kRegisters>;
  using Vector = Zmm<kRegisters>;
  using Limbs = Radix<5, 52>;
  using Sum::limb;
  using Sum::value;

  static constexpr size_t kLanes = 8 * kRegisters;
  static constexpr size_t kRegisterBytes = 64;

  IfmaField() = default;
  // GCC would copy with `rep movs`, which takes as long as a product.
  [[gnu::always_inline]] IfmaField(const IfmaField& other) : Sum() { *this = other; }
  [[gnu::always_inline]] IfmaField& operator=(const IfmaField& other) {
    assign([&](int i) { return other.limb[i]; }, other.value);
    return *this;
  }

  /// Takes a value in [-64, 64], and gives one in [0.99, 2.01].
  [[gnu::always_inline]] IfmaField(const Sum& sum) {
    assert(sum.value.is_within(-64, 64));
    assign([&](int i) { return sum.limb[i]; }, {0.99, 2.01});
    // The bits above 256 count the multiples of p, to within 2^-25.
    add_multiple_of_p(Vector::all(1) - shift_signed(limb[4], 48));
    carry();
  }

  /// Its value is in [0, 1].
  static IfmaField one() {
    IfmaField result;
    result.assign([](int i) { return Vector::all(i == 4 ? uint64_t{1} << 52 : 0); }, {0, 1});
    result.add_multiple_of_p(Vector{} - Vector::all(16));
    result.carry();
    return result;
  }

  /// Its value is in [0, 16].
  [[gnu::always_inline]] static IfmaField load(const U256* lanes) {
    Vector words[4];
    Vector::gather(lanes, words);
    IfmaField result;
    Limbs::split(words, result.limb);
    result.value = {0, 16};
    return result;
  }

  [[gnu::noinline]] void store(U256* lanes) const {
    assert(value.is_within(0, 16));
    // Adding q * p, for q in [-16, -1], clears the four spare bits and gives a value in [-16, 16).
    IfmaField a = *this;
    a.add_multiple_of_p((limb[0] & 15) - Vector::all(16));
    a.carry();
    a.add_multiple_of_p(shift_signed(a.limb[4], 63) & 16);
    a.carry();
    Vector words[4];
    Limbs::join(a.limb, words);
    Vector::scatter(words, lanes);
  }

  IfmaField inverse() const { return invert_lanes(*this); }

  [[gnu::always_inline]] static IfmaField select(const Mask* lanes, const IfmaField& a,
                                                 const IfmaField& b) {
    Vector mask;
    std::memcpy(mask.part, lanes, sizeof mask);
    IfmaField result;
    result.assign([&](int i) { return blend(mask, a.limb[i], b.limb[i]); },
                  either(a.value, b.value));
    return result;
  }

  /// Takes a value in [0, 10].
  [[gnu::always_inline]] friend IfmaField three_halves(const IfmaField& a) {
    assert(a.value.is_within(0, 10));
    IfmaField result;
    result.assign(
        [&](int i) {
          const Vector own = a.limb[i] + (a.limb[i] >> 1);
          return i == 4 ? own : own + ((a.limb[i + 1] & 1) << 51);
        },
        a.value * 1.5 + Range{0, 0.5});
    // Half of an odd a is floor(a / 2) + (p + 1) / 2.
    const Vector odd = Vector{} - (a.limb[0] & 1);
    result.limb[1] = result.limb[1] + (odd & (0 - kLowFactor / 2));
    result.limb[4] = result.limb[4] + (odd & (kHighFactor / 2));
    result.carry();
    return result;
  }

  // A product's value is ab / 16 + [0, 1], which must not pass 16. The forms that subtract are
  // bounded like any other sum.

  [[gnu::noinline]] friend IfmaField mul(const IfmaField& a, const IfmaField& b) {
    return carried(reduce(product(a, b), {}));
  }
  [[gnu::noinline]] friend IfmaField sqr(const IfmaField& a) {
    return carried(reduce(square(a), {}));
  }
  [[gnu::noinline]] friend IfmaField mul_sub(const IfmaField& a, const IfmaField& b, const Sum& c) {
    return reduce(product(a, b), {}) - c;
  }
  [[gnu::noinline]] friend IfmaField sqr_sub(const IfmaField& a, const Sum& c) {
    return reduce(square(a), {}) - c;
  }
  [[gnu::noinline]] friend IfmaField mul_sub_mul(const IfmaField& a, const IfmaField& b,
                                                 const IfmaField& c, const IfmaField& d) {
    return reduce(product(a, b), product(c, d));
  }
  [[gnu::noinline]] friend IfmaField mul_sub_sqr(const IfmaField& a, const IfmaField& b,
                                                 const IfmaField& c) {
    return reduce(product(a, b), square(c));
  }

 private:
  // p + 1 = kHighFactor * 2^208 - kLowFactor * 2^52.
  static constexpr uint64_t kLowFactor = (uint64_t{1} << 44) - (1 << 12);
  static constexpr uint64_t kHighFactor = (uint64_t{1} << 48) - (1 << 16);

  /// A product before its reduction. A column has at most nine terms of 52 bits.
  struct Wide {
    Vector column[10];
    [[no_unique_address]] Range value;  ///< Divided by R.
  };

  template <class LimbAt>
  [[gnu::always_inline]] void assign(LimbAt limb_at, Range new_value) {
#pragma GCC unroll 5
    for (int i = 0; i < 5; ++i) limb[i] = limb_at(i);
    value = new_value;
  }

  [[gnu::always_inline]] void add_multiple_of_p(const Vector& q) {
    const Vector u = (q << 32) - q;
    limb[0] = limb[0] - q;
    limb[1] = limb[1] - (u << 12);
    limb[4] = limb[4] + (u << 16);
  }

  [[gnu::always_inline]] void carry() {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      limb[i + 1] = limb[i + 1] + shift_signed(limb[i], 52);
      limb[i] = limb[i] & Limbs::kMask;
    }
  }

  [[gnu::always_inline]] static IfmaField carried(const Sum& sum) {
    assert(sum.value.is_within(0, 16));
    IfmaField result;
    result.assign([&](int i) { return sum.limb[i]; }, sum.value);
    result.carry();
    return result;
  }

  [[gnu::always_inline]] static Wide product(const IfmaField& a, const IfmaField& b) {
    Wide wide{{}, a.value * b.value * (1.0 / 16)};
#pragma GCC unroll 5
    for (int i = 0; i < 5; ++i) {
#pragma GCC unroll 5
      for (int j = 0; j < 5; ++j) {
        add_product(wide.column[i + j], wide.column[i + j + 1], a.limb[i], b.limb[j]);
      }
    }
    return wide;
  }

  [[gnu::always_inline]] static Wide square(const IfmaField& a) {
    Wide wide{{}, a.value * a.value * (1.0 / 16)};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
#pragma GCC unroll 4
      for (int j = i + 1; j < 5; ++j) {
        add_product(wide.column[i + j], wide.column[i + j + 1], a.limb[i], a.limb[j]);
      }
    }
#pragma GCC unroll 8
    for (int k = 1; k < 9; ++k) wide.column[k] = wide.column[k] + wide.column[k];
#pragma GCC unroll 5
    for (int i = 0; i < 5; ++i) {
      add_product(wide.column[2 * i], wide.column[2 * i + 1], a.limb[i], a.limb[i]);
    }
    return wide;
  }

  /// (plus - minus) / R, by Montgomery's method. As p = -1 mod 2^52, the digit that cancels a
  /// column is the column's own low bits, which are all that the multiplier reads.
  [[gnu::always_inline]] static Sum reduce(Wide plus, Wide minus) {
#pragma GCC unroll 5
    for (int k = 0; k < 5; ++k) {
      const Vector q = plus.column[k] - minus.column[k];
      add_product(minus.column[k + 1], minus.column[k + 2], q, Vector::all(kLowFactor));
      add_product(plus.column[k + 4], plus.column[k + 5], q, Vector::all(kHighFactor));
      plus.column[k + 1] = plus.column[k + 1] + shift_signed(q, 52);
    }
    return Sum::each_limb([&](int i) { return plus.column[i + 5] - minus.column[i + 5]; },
                          plus.value - minus.value + Range{0, 1});
  }
};

}  // namespace smgate::engine::cpu::sm2
