#pragma once

// Arithmetic modulo p in the four lanes of AVX2.

#include <immintrin.h>

#include "engine/cpu/sm2/bounds.h"
#include "engine/cpu/sm2/limbs.h"

namespace smgate::engine::cpu::sm2 {

/// A field type (see field.h) of nine signed limbs in radix 2^29, with R = 2^261, about 32p.
///
/// Sums and differences never carry. Two ranges bound an element: `limb_range`, which holds for the
/// low eight in units of 2^29, and `value`, in units of p. Write |a| for the larger of 1 and the
/// magnitude of a's limbs. An element is *carried* if its limbs are in [0, 1].
struct Avx2Field {
  using Vector [[gnu::vector_size(32)]] = uint64_t;
  using Limbs = Radix<9, 29>;

  static constexpr size_t kLanes = 4;
  static constexpr size_t kRegisterBytes = 32;

  Vector limb[9];
  [[no_unique_address]] Range limb_range;
  [[no_unique_address]] Range value;

  Avx2Field() = default;
  // GCC would copy with `rep movs`, which takes as long as a product.
  [[gnu::always_inline]] Avx2Field(const Avx2Field& other) { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it only copies values.
  [[gnu::always_inline]] Avx2Field& operator=(const Avx2Field& other) {
#pragma GCC unroll 9
    for (int i = 0; i < 9; ++i) limb[i] = other.limb[i];
    limb_range = other.limb_range;
    value = other.value;
    return *this;
  }

  /// Carried, with a value in [0, 1].
  static Avx2Field one() {
    Avx2Field result =
        each_limb([](int i) { return Vector{} + (i == 8 ? 1 << 29 : 0); }, {0, 1}, {0, 1});
    result.add_multiple_of_p(Vector{} - 32);
    result.carry();
    return result;
  }

  /// Carried, with a value in [0, 32].
  [[gnu::always_inline]] static Avx2Field load(const U256* lanes) {
    Vector words[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) std::memcpy(&words[i], &lanes[i], sizeof(Vector));
    transpose(words);
    Avx2Field result;
    Limbs::split(words, result.limb);
    result.limb_range = {0, 1};
    result.value = {0, 32};
    return result;
  }

  /// Takes |a| <= 3 and a value in [-15, 15].
  [[gnu::noinline]] void store(U256* lanes) const {
    assert(limb_range.is_within(-3, 3) && value.is_within(-15, 15));
    // Adding q * p, for q in [-16, 15], clears the five spare bits and gives a value in (-32, 32).
    Avx2Field a = *this;
    a.add_multiple_of_p(((limb[0] + 16) & 31) - 16);
    a.carry();
    a.add_multiple_of_p(shift_signed<31>(a.limb[8]) & 32);
    a.carry();
    Vector words[4];
    Limbs::join(a.limb, words);
    transpose(words);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) std::memcpy(&lanes[i], &words[i], sizeof(Vector));
  }

  Avx2Field inverse() const { return invert_lanes(*this); }

  [[gnu::always_inline]] static Avx2Field select(const Mask* lanes, const Avx2Field& a,
                                                 const Avx2Field& b) {
    const Vector mask{lanes[0], lanes[1], lanes[2], lanes[3]};
    return each_limb([&](int i) { return b.limb[i] ^ (mask & (a.limb[i] ^ b.limb[i])); },
                     either(a.limb_range, b.limb_range), either(a.value, b.value));
  }

  [[gnu::always_inline]] friend Avx2Field operator+(const Avx2Field& a, const Avx2Field& b) {
    return each_limb([&](int i) { return a.limb[i] + b.limb[i]; }, a.limb_range + b.limb_range,
                     a.value + b.value);
  }

  [[gnu::always_inline]] friend Avx2Field operator-(const Avx2Field& a, const Avx2Field& b) {
    return each_limb([&](int i) { return a.limb[i] - b.limb[i]; }, a.limb_range - b.limb_range,
                     a.value - b.value);
  }

  /// Takes a carried element. The result's limbs are in [-0.51, 1.51].
  [[gnu::always_inline]] friend Avx2Field three_halves(const Avx2Field& a) {
    assert(a.limb_range.is_within(0, 1) && a.value.is_within(-32, 32));
    // As 2a - a/2, so that the bit that moves down from the limb above makes a limb smaller.
    Avx2Field result = each_limb(
        [&](int i) {
          const Vector own = a.limb[i] + a.limb[i] - shift_signed<1>(a.limb[i]);
          return i == 8 ? own : own - ((a.limb[i + 1] & 1) << 28);
        },
        {-0.51, 1.51}, a.value * 1.5 - Range{0, 0.5});
    // Half of an odd a is floor(a / 2) + (p + 1) / 2.
    const Vector odd = a.limb[0] & 1;
    result.limb[2] -= odd << 5;
    result.limb[3] += odd << 8;
    result.limb[7] += odd << 20;
    result.limb[8] -= odd << 23;
    return result;
  }

  /// Takes |a| <= 1 and a value in [-32, 32]. The same residue, with a value in [-0.01, 1.01] and
  /// limbs at most 0.13 further out.
  [[gnu::always_inline]] friend Avx2Field tamed(const Avx2Field& a) {
    assert(a.limb_range.is_within(-1, 1) && a.value.is_within(-32, 32));
    Avx2Field result = each_limb([&](int i) { return a.limb[i]; },
                                 a.limb_range + Range{-0.13, 0.13}, {-0.01, 1.01});
    // The bits above 256 count the multiples of p, to within 2^-22.
    result.add_multiple_of_p(Vector{} - shift_signed<24>(a.limb[8]));
    return result;
  }

  // The products take factors with values in [-32, 32], and need |a||b| + |c||d| <= 3.4 so that a
  // column of nine terms stays below 2^63. Their results are carried, and a product adds
  // ab / 32 + [0, 1] to the value.

  [[gnu::noinline]] friend Avx2Field mul(const Avx2Field& a, const Avx2Field& b) {
    return reduce(Product{a, b}, Nothing());
  }
  [[gnu::noinline]] friend Avx2Field sqr(const Avx2Field& a) {
    return reduce(Square(a), Nothing());
  }
  [[gnu::noinline]] friend Avx2Field mul_sub(const Avx2Field& a, const Avx2Field& b,
                                             const Avx2Field& c) {
    return reduce(Product{a, b}, Element{c});
  }
  [[gnu::noinline]] friend Avx2Field sqr_sub(const Avx2Field& a, const Avx2Field& c) {
    return reduce(Square(a), Element{c});
  }
  [[gnu::noinline]] friend Avx2Field mul_sub_mul(const Avx2Field& a, const Avx2Field& b,
                                                 const Avx2Field& c, const Avx2Field& d) {
    return reduce(Product{a, b}, Product{c, d});
  }
  [[gnu::noinline]] friend Avx2Field mul_sub_sqr(const Avx2Field& a, const Avx2Field& b,
                                                 const Avx2Field& c) {
    return reduce(Product{a, b}, Square(c));
  }

 private:
  friend struct MixedField;

  template <class LimbAt>
  [[gnu::always_inline]] static Avx2Field each_limb(LimbAt limb_at, Range limb_range, Range value) {
    Avx2Field result;
#pragma GCC unroll 9
    for (int i = 0; i < 9; ++i) result.limb[i] = limb_at(i);
    result.limb_range = limb_range;
    result.value = value;
    return result;
  }

  /// AVX2 has no signed shift of 64 bits, so this takes lanes that fit in 32.
  template <int kBits>
  [[gnu::always_inline]] static Vector shift_signed(Vector a) {
    return Vector(_mm256_srai_epi32(__m256i(a), kBits));
  }

  [[gnu::always_inline]] static Vector times(Vector a, Vector b) {
    return Vector(_mm256_mul_epi32(__m256i(a), __m256i(b)));
  }

  /// Keeps the compiler from regrouping a sum, which would have it hold every product at once.
  [[gnu::always_inline]] static Vector in_order(Vector sum) {
    asm volatile("" : "+x"(sum));
    return sum;
  }

  /// Has the compiler read the limbs from memory again, and leave the registers to the columns.
  [[gnu::always_inline]] static const Vector* reloaded(const Vector* limbs) {
    asm volatile("" : "+r"(limbs));
    return limbs;
  }

  [[gnu::always_inline]] static void transpose(Vector (&rows)[4]) {
    const Vector even01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 2, 6);
    const Vector odd01 = __builtin_shufflevector(rows[0], rows[1], 1, 5, 3, 7);
    const Vector even23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 2, 6);
    const Vector odd23 = __builtin_shufflevector(rows[2], rows[3], 1, 5, 3, 7);
    rows[0] = __builtin_shufflevector(even01, even23, 0, 1, 4, 5);
    rows[1] = __builtin_shufflevector(odd01, odd23, 0, 1, 4, 5);
    rows[2] = __builtin_shufflevector(even01, even23, 2, 3, 6, 7);
    rows[3] = __builtin_shufflevector(odd01, odd23, 2, 3, 6, 7);
  }

  /// p = 2^256 - 2^224 - 2^96 + 2^64 - 1.
  [[gnu::always_inline]] void add_multiple_of_p(Vector q) {
    limb[0] -= q;
    limb[2] += q << 6;
    limb[3] -= q << 9;
    limb[7] -= q << 21;
    limb[8] += q << 24;
  }

  [[gnu::always_inline]] void carry() {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      limb[i + 1] += shift_signed<29>(limb[i]);
      limb[i] &= Limbs::kMask;
    }
  }

#ifndef NDEBUG
  double magnitude() const {
    assert(value.is_within(-32, 32));
    return either(limb_range, {0, 1}).magnitude();
  }
#endif

  // What `reduce` takes: a number of 18 columns, in nine rows. `visit(i, add)` calls
  // `add(column, term)` for each term of row i, and no column is below i. `weight` is its share of
  // the limit of 3.4, and `value` is its own divided by R.

  struct Product {
    const Avx2Field& a;
    const Avx2Field& b;

    template <class Add>
    [[gnu::always_inline]] void visit(int i, Add add) const {
      const Vector factor = b.limb[i];
      const Vector* row = reloaded(a.limb);
#pragma GCC unroll 9
      for (int j = 0; j < 9; ++j) add(i + j, times(factor, row[j]));
    }
    Range value() const { return a.value * b.value * (1.0 / 32); }
#ifndef NDEBUG
    double weight() const { return a.magnitude() * b.magnitude(); }
#endif
  };

  struct Square : Product {
    [[gnu::always_inline]] explicit Square(const Avx2Field& x) : Product{x, x} {}

    template <class Add>
    [[gnu::always_inline]] void visit(int i, Add add) const {
      const Vector* row = reloaded(a.limb);
      const Vector factor = row[i];
      add(2 * i, times(factor, factor));
      const Vector doubled = factor + factor;
#pragma GCC unroll 8
      for (int j = i + 1; j < 9; ++j) add(i + j, times(doubled, row[j]));
    }
  };

  struct Element {
    const Avx2Field& c;

    template <class Add>
    [[gnu::always_inline]] void visit(int i, Add add) const {
      if (i == 8) {
#pragma GCC unroll 9
        for (int j = 0; j < 9; ++j) add(j + 9, c.limb[j]);
      }
    }
    Range value() const { return c.value; }
    static double weight() { return 0; }
  };

  struct Nothing {
    template <class Add>
    void visit(int /*i*/, Add /*add*/) const {}
    static Range value() { return {}; }
    static double weight() { return 0; }
  };

  /// One for each row, and one to finish the last row's reduction.
  static constexpr int kRounds = 10;

  struct Idle {
    [[gnu::always_inline]] void run(int /*round*/) {}
  };

  /// (plus - minus) / R, by Montgomery's method, with a step of it after each row.
  ///
  /// As p = -1 mod 2^29, the digit q that cancels a column is the column's own low bits. And as
  /// p + 1 = (2^32 - 1)(2^224 - 2^64), the multiple of p takes only shifts of u = q (2^32 - 1).
  ///
  /// `meanwhile.run(i)` follows round i, and may do any other work.
  template <class Plus, class Minus, class Meanwhile = Idle>
  [[gnu::always_inline]] static Avx2Field reduce(const Plus& plus, const Minus& minus,
                                                 Meanwhile&& meanwhile = {}) {
    assert(plus.weight() + minus.weight() <= 3.4);
    // An offset of 2^63 makes a column positive, so that an unsigned shift can carry it. The next
    // column takes back the 2^34 that this adds to the carry.
    constexpr uint64_t kOffset = uint64_t{1} << 63;
    constexpr uint64_t kCarriedOffset = kOffset >> 29;
    Vector columns[18];
#pragma GCC unroll 18
    for (int k = 0; k < 18; ++k) {
      columns[k] = Vector{} + ((k < 17 ? kOffset : 0) - (k > 0 ? kCarriedOffset : 0));
    }
    const auto add = [&](int k, Vector term) { columns[k] = in_order(columns[k] + term); };
    const auto subtract = [&](int k, Vector term) { columns[k] = in_order(columns[k] - term); };
    const auto take_digit = [&](int k) {
      add(k + 1, columns[k] >> 29);
      return columns[k] & Limbs::kMask;
    };

    Vector last_q{};
#pragma GCC unroll 10
    for (int i = 0; i < kRounds; ++i) {
      Vector q{};
      if (i < 9) {
        plus.visit(i, add);
        minus.visit(i, subtract);
        q = take_digit(i);
      }
      const Vector u = (last_q << 3) - q;
      subtract(i + 2, u << 6);
      add(i + 7, u << 21);
      last_q = q;
      meanwhile.run(i);
    }
    return each_limb([&](int i) { return i < 8 ? take_digit(i + 9) : columns[17]; }, {0, 1},
                     plus.value() - minus.value() + Range{0, 1});
  }
};

}  // namespace smgate::engine::cpu::sm2
