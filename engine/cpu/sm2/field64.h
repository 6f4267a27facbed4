#pragma once

#include "engine/cpu/sm2/modular.h"

namespace smgate::engine::cpu::sm2 {

/// One residue in four 64-bit words: a field type (see field.h) of a single lane. Every result is
/// fully reduced, so there are no bounds to keep.
template <class Arithmetic>
struct Field64 {
  static constexpr size_t kLanes = 1;
  static constexpr size_t kRegisterBytes = 16;
  using Powers = Montgomery<Arithmetic::kModulus>;

  U256 value;  ///< In Montgomery form.

  static Field64 one() { return {Powers::kR}; }
  static Field64 load(const U256* lanes) { return {*lanes}; }
  void store(U256* lanes) const { *lanes = value; }

  /// `integer` is below the modulus.
  static Field64 from_integer(const U256& integer) {
    return {Arithmetic::product(integer, Powers::kR2)};
  }
  U256 to_integer() const { return Arithmetic::product(value, {1}); }

  /// Zero for zero.
  Field64 inverse() const {
    return {Arithmetic::product(modular_inverse(value, Arithmetic::kModulus), Powers::kR3)};
  }

  static Field64 select(const Mask* lanes, const Field64& if_set, const Field64& if_clear) {
    return {sm2::select(*lanes, if_set.value, if_clear.value)};
  }

  [[gnu::always_inline]] friend Field64 operator+(const Field64& a, const Field64& b) {
    return {Arithmetic::sum(a.value, b.value)};
  }
  [[gnu::always_inline]] friend Field64 operator-(const Field64& a, const Field64& b) {
    return {Arithmetic::difference(a.value, b.value)};
  }
  [[gnu::always_inline]] friend Field64 three_halves(const Field64& a) {
    return a + Field64{Arithmetic::half(a.value)};
  }
  [[gnu::always_inline]] friend Field64 mul(const Field64& a, const Field64& b) {
    return {Arithmetic::product(a.value, b.value)};
  }
  [[gnu::always_inline]] friend Field64 sqr(const Field64& a) {
    return {Arithmetic::square(a.value)};
  }
  [[gnu::always_inline]] friend Field64 mul_sub(const Field64& a, const Field64& b,
                                                const Field64& c) {
    return mul(a, b) - c;
  }
  [[gnu::always_inline]] friend Field64 sqr_sub(const Field64& a, const Field64& c) {
    return sqr(a) - c;
  }
  [[gnu::always_inline]] friend Field64 mul_sub_mul(const Field64& a, const Field64& b,
                                                    const Field64& c, const Field64& d) {
    return mul(a, b) - mul(c, d);
  }
  [[gnu::always_inline]] friend Field64 mul_sub_sqr(const Field64& a, const Field64& b,
                                                    const Field64& c) {
    return mul(a, b) - sqr(c);
  }
};

/// Modulo p, the coordinates' field.
using PortableField = Field64<PortableArithmetic<kP>>;

/// Modulo n, the scalars' field.
using Scalar = Field64<PortableArithmetic<kN>>;

}  // namespace smgate::engine::cpu::sm2
