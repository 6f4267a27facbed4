// Inversion by divsteps: Bernstein and Yang, "Fast constant-time gcd computation and modular
// inversion", IACR Transactions on Cryptographic Hardware and Embedded Systems, 2019.
//
// It starts from (f, g) = (modulus, value) and keeps f = d * value and g = e * value modulo the
// modulus. With delta starting at 1/2, 590 steps take any 256-bit pair to g = 0 and f = +-1.

#include "engine/cpu/sm2/modular.h"

namespace smgate::engine::cpu::sm2 {
namespace {

using I128 = __int128_t;

constexpr int kRounds = 10;
constexpr int kLimbBits = 60;  // Also the steps in a round.
constexpr int64_t kLimbMask = (int64_t{1} << kLimbBits) - 1;

/// Four limbs in [0, 2^60), then a signed one.
using Signed = std::array<int64_t, 5>;

Signed to_signed(const U256& a) {
  const auto limb = [](uint64_t bits) { return static_cast<int64_t>(bits) & kLimbMask; };
  return {limb(a[0]), limb(a[0] >> 60 | a[1] << 4), limb(a[1] >> 56 | a[2] << 8),
          limb(a[2] >> 52 | a[3] << 12), limb(a[3] >> 48)};
}

/// `a` is in [0, 2^256).
U256 to_unsigned(const Signed& a) {
  const auto limb = [&](size_t i) { return static_cast<uint64_t>(a[i]); };
  return {limb(0) | limb(1) << 60, limb(1) >> 4 | limb(2) << 56, limb(2) >> 8 | limb(3) << 52,
          limb(3) >> 12 | limb(4) << 48};
}

/// The weights of the old f and the old g in a new one.
struct Weights {
  int64_t f;
  int64_t g;
};

/// What some steps do to (f, g), scaled by 2 for each step. In each row, |f| + |g| <= that scale.
struct Transition {
  Weights f;
  Weights g;
};

constexpr int kPackedSteps = 20;

/// Runs 20 steps, which the low 20 bits of f and g decide. `zeta` is -(delta + 1/2).
Transition packed_steps(int64_t& zeta, int64_t f_low, int64_t g_low) {
  // A step is linear, so one word can carry a number and its row through it together, as signed
  // fields: the number at bit 0, and the weights at bits 21 and 42, from which they move down.
  constexpr int64_t kLow = (1 << kPackedSteps) - 1;
  int64_t f = (f_low & kLow) - (kLow + 1) - (int64_t{1} << 41);
  int64_t g = (g_low & kLow) - (kLow + 1) - (int64_t{1} << 62);
#pragma GCC unroll 20
  for (int step = 0; step < kPackedSteps; ++step) {
    const int64_t positive = zeta >> 63;
    const int64_t odd = -(g & 1);
    const int64_t swap = positive & odd;
    const int64_t addend = ((f ^ positive) - positive) & odd;
    f ^= (f ^ g) & swap;
    g = (g + addend) >> 1;
    zeta = (zeta ^ swap) - 1;
  }
  // The weights went in negated, because a weight is in (-2^20, 2^20] and a field in [-2^20, 2^20).
  const auto unpack = [](int64_t word) {
    const int64_t rounded = word + (int64_t{1} << 20) + (int64_t{1} << 41);
    return Weights{.f = (1 << 20) - ((rounded >> 21) & ((1 << 21) - 1)), .g = -(rounded >> 42)};
  };
  return {unpack(f), unpack(g)};
}

/// `row` applied to the pair (f, g), modulo 2^64.
int64_t apply(Weights row, int64_t f, int64_t g) {
  return static_cast<int64_t>(static_cast<uint64_t>(row.f) * static_cast<uint64_t>(f) +
                              static_cast<uint64_t>(row.g) * static_cast<uint64_t>(g));
}

/// Runs 60 steps, given the low limbs of f and g.
Transition round_of_steps(int64_t& zeta, int64_t f, int64_t g) {
  Transition total{{1, 0}, {0, 1}};
  for (int done = 0; done < kLimbBits; done += kPackedSteps) {
    const Transition next =
        packed_steps(zeta, apply(total.f, f, g) >> done, apply(total.g, f, g) >> done);
    const auto after_total = [&](Weights row) {
      return Weights{apply(row, total.f.f, total.g.f), apply(row, total.f.g, total.g.g)};
    };
    total = {after_total(next.f), after_total(next.g)};
  }
  return total;
}

/// (`row` applied to (f, g), plus `multiple` * `modulus`) / 2^60, where that divides exactly.
[[gnu::always_inline]] inline Signed transform(Weights row, const Signed& f, const Signed& g,
                                               int64_t multiple, const Signed& modulus) {
  Signed result;
  I128 sum = 0;
#pragma GCC unroll 5
  for (size_t i = 0; i < 5; ++i) {
    sum += I128{row.f} * f[i] + I128{row.g} * g[i] + I128{multiple} * modulus[i];
    if (i > 0) result[i - 1] = static_cast<int64_t>(sum) & kLimbMask;
    sum >>= kLimbBits;
  }
  result[4] = static_cast<int64_t>(sum);
  return result;
}

/// `sign` * `a` + `multiple` * `modulus`, for small factors.
Signed combine(int64_t sign, const Signed& a, int64_t multiple, const Signed& modulus) {
  Signed result;
  I128 sum = 0;
  for (size_t i = 0; i < 5; ++i) {
    sum += I128{sign} * a[i] + I128{multiple} * modulus[i];
    result[i] = static_cast<int64_t>(sum) & (i < 4 ? kLimbMask : -1);
    sum >>= kLimbBits;
  }
  return result;
}

}  // namespace

U256 modular_inverse(const U256& value, const U256& modulus) {
  const Signed m = to_signed(modulus);
  const uint64_t cancel = 0 - inverse_of_word(modulus[0]);
  Signed f = m;
  Signed g = to_signed(value);
  Signed d{0};
  Signed e{1};
  int64_t zeta = -1;

  // The multiple of the modulus that clears the low limb is in [-2^59, 2^59), so each round adds
  // at most half the modulus to |d| and |e|.
  const auto transform_modular = [&](Weights row) {
    const uint64_t multiple = static_cast<uint64_t>(apply(row, d[0], e[0])) * cancel;
    return transform(row, d, e, static_cast<int64_t>(multiple << 4) >> 4, m);
  };
  for (int round = 0; round < kRounds; ++round) {
    const Transition t = round_of_steps(zeta, f[0], g[0]);
    const Signed next_f = transform(t.f, f, g, 0, m);
    g = transform(t.g, f, g, 0, m);
    f = next_f;
    const Signed next_d = transform_modular(t.f);
    e = transform_modular(t.g);
    d = next_d;
  }

  // The inverse is d with the sign of f, within 5 moduli of zero. As p and n are just under 2^256,
  // the bits above 256 count those moduli, and leave it within one.
  d = combine((f[4] >> 63) | 1, d, 0, m);
  d = combine(1, d, -((d[4] + (1 << 15)) >> 16), m);
  return to_unsigned(combine(1, d, -(d[4] >> 63), m));
}

}  // namespace smgate::engine::cpu::sm2
