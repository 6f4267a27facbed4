#pragma once

// What the curve code asks of a field type, and what can be built on that alone.

#include <concepts>
#include <new>
#include <span>

#include "engine/cpu/sm2/modular.h"
#include "engine/cpu/sm2/workspace.h"

namespace smgate::engine::cpu::sm2 {

/// `kLanes` independent residues, operated on together and in constant time. An instruction set
/// supplies one such type, and the rest of SM2 is written once over it.
///
/// `load` and `store` exchange `kLanes` integers below the modulus, in Montgomery form with
/// R = 2^256 whatever the type uses inside, so all kernels can share one table.
///
/// A type may put off carries and reductions, within bounds that it states beside each operation
/// and checks in debug builds. Two rules keep a formula within them: an operand is a product or a
/// short sum of products, and a loaded value is multiplied by a product, or `tamed`, before any
/// other use.
template <class F>
concept Field = requires(const F a, U256* lanes, const Mask* masks) {
  { F::kLanes } -> std::convertible_to<size_t>;
  { F::kRegisterBytes } -> std::convertible_to<size_t>;  // The widest that its CPU has.
  { F::one() } -> std::same_as<F>;                       // And F{} is zero.
  { F::load(lanes) } -> std::same_as<F>;
  a.store(lanes);
  { F::select(masks, a, a) } -> std::same_as<F>;
  { a.inverse() } -> std::same_as<F>;  // No lane may be zero.
  { a + a } -> std::convertible_to<F>;
  { a - a } -> std::convertible_to<F>;
  { three_halves(a) } -> std::same_as<F>;
  { mul(a, a) } -> std::same_as<F>;
  { sqr(a) } -> std::same_as<F>;
  // These let a type reduce once for the whole expression.
  { mul_sub(a, a, a) } -> std::same_as<F>;         // ab - c
  { sqr_sub(a, a) } -> std::same_as<F>;            // a^2 - c
  { mul_sub_mul(a, a, a, a) } -> std::same_as<F>;  // ab - cd
  { mul_sub_sqr(a, a, a) } -> std::same_as<F>;     // ab - c^2
};

/// `target = make()`, without the copy, which in a wide field is hundreds of bytes. `make`
/// must not read `target`.
template <Field F, class Make>
[[gnu::always_inline]] inline void set(F& target, Make make) {
  if constexpr (F::kLanes == 1) {
    target = make();  // It comes in registers.
  } else {
    ::new (&target) F(make());
  }
}

/// A plain value for each lane of `F`.
template <class T, class F>
struct PerLane {
  alignas(64) T lanes[F::kLanes];

  T& operator[](size_t lane) { return lanes[lane]; }
};

/// As `load`, with the same value in every lane.
template <Field F>
F broadcast(const U256& value) {
  PerLane<U256, F> copies;
  for (U256& copy : copies.lanes) copy = value;
  return F::load(copies.lanes);
}

template <Field F>
PerLane<Mask, F> zero_lanes(const F& a) {
  PerLane<U256, F> values;
  a.store(values.lanes);
  PerLane<Mask, F> masks;
  for (size_t lane = 0; lane < F::kLanes; ++lane) masks[lane] = is_zero(values[lane]);
  return masks;
}

/// Inverts every value for the price of one inversion and three products each (Montgomery's
/// trick). None may be zero in any lane, since it would turn all the others to zero.
template <Field F>
void invert_nonzero(std::span<F> values) {
  if (values.empty()) return;
  const Workspace<F> product_up_to(values.size());
  product_up_to[0] = values[0];
  for (size_t i = 1; i < values.size(); ++i) {
    product_up_to[i] = mul(product_up_to[i - 1], values[i]);
  }
  F inverse = product_up_to.back().inverse();
  for (size_t i = values.size() - 1; i > 0; --i) {
    const F inverse_of_this = mul(inverse, product_up_to[i - 1]);
    inverse = mul(inverse, values[i]);
    values[i] = inverse_of_this;
  }
  values[0] = inverse;
}

/// As `invert_nonzero`, but a zero stays zero and leaves the others alone.
template <Field F>
void invert_all(std::span<F> values) {
  const F one = F::one();
  const Workspace<PerLane<Mask, F>> was_zero(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    was_zero[i] = zero_lanes(values[i]);
    values[i] = F::select(was_zero[i].lanes, one, values[i]);
  }
  invert_nonzero(values);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = F::select(was_zero[i].lanes, F{}, values[i]);
  }
}

}  // namespace smgate::engine::cpu::sm2
