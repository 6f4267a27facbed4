#pragma once

// The group law, over any field type. Nothing here branches.

#include "engine/cpu/sm2/field.h"

namespace smgate::engine::cpu::sm2 {

template <class Coordinate>
struct Affine {
  Coordinate x;
  Coordinate y;
};

/// The point (x / z^2, y / z^3), or infinity if z is zero.
template <Field F>
struct Jacobian {
  F x;
  F y;
  F z;
};

template <Field F>
Jacobian<F> to_jacobian(const Affine<F>& p) {
  const F one = F::one();
  return {mul(p.x, one), mul(p.y, one), one};  // The products tame loaded values.
}

/// (x * factor^2, y * factor^3). With 1 / z as the factor, that is the affine form.
template <Field F>
Affine<F> rescale(const F& x, const F& y, const F& factor) {
  const F squared = sqr(factor);
  const F cubed = mul(squared, factor);
  return {mul(x, squared), mul(y, cubed)};
}

/// 2p, for any p. 4M + 4S. This is the usual formula for a = -3 with the result's z halved, which
/// leaves 3/2 as its only awkward constant.
template <Field F>
Jacobian<F> twice(const Jacobian<F>& p) {
  const F zz = sqr(p.z);
  const F yy = sqr(p.y);
  const F z = mul(p.y, p.z);
  const F third = mul(F(p.x - zz), F(p.x + zz));
  const F xyy = mul(p.x, yy);
  const F slope = three_halves(third);
  const F x = sqr_sub(slope, xyy + xyy);
  return {x, mul_sub_sqr(slope, xyy - x, yy), z};
}

/// p + q, for finite p other than q. 8M + 3S. If p is q, all three coordinates come out zero.
template <Field F>
Jacobian<F> add_distinct(const Jacobian<F>& p, const Affine<F>& q) {
  const F zz = sqr(p.z);
  const F zzz = mul(zz, p.z);
  const F h = mul_sub(q.x, zz, p.x);
  const F r = mul_sub(q.y, zzz, p.y);
  const F hh = sqr(h);
  const F z = mul(p.z, h);
  const F hhh = mul(hh, h);
  const F v = mul(p.x, hh);
  const F x = sqr_sub(r, hhh + v + v);
  return {x, mul_sub_mul(r, v - x, p.y, hhh), z};
}

/// Replaces the lanes in which `add_distinct` met two copies of p.
template <Field F>
Jacobian<F> or_twice(const Jacobian<F>& sum, const Jacobian<F>& p) {
  PerLane<Mask, F> same = zero_lanes(sum.z);
  PerLane<Mask, F> x_is_zero = zero_lanes(sum.x);  // It is not when q is -p.
  for (size_t lane = 0; lane < F::kLanes; ++lane) same[lane] &= x_is_zero[lane];
  const Jacobian<F> doubled = twice(p);
  return {F::select(same.lanes, doubled.x, sum.x), F::select(same.lanes, doubled.y, sum.y),
          F::select(same.lanes, doubled.z, sum.z)};
}

/// p + q, for any finite points.
template <Field F>
Jacobian<F> add(const Jacobian<F>& p, const Affine<F>& q) {
  return or_twice(add_distinct(p, q), p);
}

template <Field F>
Jacobian<F> add(const Jacobian<F>& p, const Jacobian<F>& q) {
  // Addition does not involve the curve's constants, so it can run on the isomorphic curve where q
  // is affine.
  const Affine<F> moved = rescale(p.x, p.y, q.z);
  Jacobian<F> sum = add_distinct<F>({moved.x, moved.y, p.z}, {q.x, q.y});
  sum.z = mul(sum.z, q.z);
  return or_twice(sum, p);
}

/// A sum, and the ratio of its z to that of its operands.
template <Field F>
struct CoZSum {
  Affine<F> point;
  F z_ratio;
};

/// p + q, for finite points that share a z and differ in x. It moves p to the z of the sum, ready
/// for the next addition. 4M + 2S. (Meloni, "New point addition formulae for ECC applications",
/// WAIFI 2007.)
template <Field F>
CoZSum<F> add_co_z(Affine<F>& p, const Affine<F>& q) {
  const F h = q.x - p.x;
  const F r = q.y - p.y;
  const F hh = sqr(h);
  const F q_x = mul(q.x, hh);
  p.x = mul(p.x, hh);
  const F x = sqr_sub(r, p.x + q_x);
  p.y = mul(p.y, q_x - p.x);
  return {{x, mul_sub(r, p.x - x, p.y)}, h};
}

}  // namespace smgate::engine::cpu::sm2
