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

// The formulas work in place, and their steps are ordered so that none waits for the one before.

/// Doubles any p. 4M + 4S. This is the usual formula for a = -3 with the result's z halved, which
/// leaves 3/2 as its only awkward constant.
template <Field F>
void double_point(Jacobian<F>& p) {
  const F zz = sqr(p.z);
  const F yy = sqr(p.y);
  const F third = mul(F(p.x - zz), F(p.x + zz));
  const F xyy = mul(p.x, yy);
  const F slope = three_halves(third);
  const F z = mul(p.y, p.z);
  set(p.x, [&] { return sqr_sub(slope, xyy + xyy); });
  p.z = z;
  set(p.y, [&] { return mul_sub_sqr(slope, xyy - p.x, yy); });
}

/// Adds q to a finite p other than q. 8M + 3S. If p is q, all three coordinates come out zero.
template <Field F>
void add_distinct(Jacobian<F>& p, const Affine<F>& q) {
  const F zz = sqr(p.z);
  const F zzz = mul(p.z, zz);
  const F h = mul_sub(q.x, zz, p.x);
  const F r = mul_sub(q.y, zzz, p.y);
  const F hh = sqr(h);
  const F z = mul(p.z, h);
  const F hhh = mul(h, hh);
  const F v = mul(p.x, hh);
  p.z = z;
  set(p.x, [&] { return sqr_sub(r, hhh + v + v); });
  p.y = mul_sub_mul(r, v - p.x, p.y, hhh);
}

/// Puts 2p in the lanes of `sum` where `add_distinct` met two copies of p.
template <Field F>
void mend_doublings(Jacobian<F>& sum, Jacobian<F> p) {
  PerLane<Mask, F> same = zero_lanes(sum.z);
  PerLane<Mask, F> x_is_zero = zero_lanes(sum.x);  // It is not when q is -p.
  for (size_t lane = 0; lane < F::kLanes; ++lane) same[lane] &= x_is_zero[lane];
  double_point(p);
  sum.x = F::select(same.lanes, p.x, sum.x);
  sum.y = F::select(same.lanes, p.y, sum.y);
  sum.z = F::select(same.lanes, p.z, sum.z);
}

/// p + q, for any finite points.
template <Field F>
Jacobian<F> add(const Jacobian<F>& p, const Affine<F>& q) {
  Jacobian<F> sum = p;
  add_distinct(sum, q);
  mend_doublings(sum, p);
  return sum;
}

template <Field F>
Jacobian<F> add(const Jacobian<F>& p, const Jacobian<F>& q) {
  // Addition does not involve the curve's constants, so it can run on the isomorphic curve where q
  // is affine.
  const Affine<F> moved = rescale(p.x, p.y, q.z);
  Jacobian<F> sum{moved.x, moved.y, p.z};
  add_distinct(sum, {q.x, q.y});
  sum.z = mul(sum.z, q.z);
  mend_doublings(sum, p);
  return sum;
}

/// Adds q to p, which differs from it in x, given 1 / (q.x - p.x). 2M + S.
template <Field F>
void add_affine(Affine<F>& p, const Affine<F>& q, const F& inverse) {
  const F slope = mul(q.y - p.y, inverse);
  const auto both_x = p.x + q.x;
  set(p.x, [&] { return sqr_sub(slope, both_x); });
  set(p.y, [&] { return mul_sub(slope, q.x - p.x, q.y); });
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
