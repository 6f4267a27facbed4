#pragma once

// `ScalarKernels` for any `Field64` modulo p.

#include "engine/cpu/sm2/field64.h"
#include "engine/cpu/sm2/lane_kernels.h"

namespace smgate::engine::cpu::sm2 {

template <Field F>
bool make_point(const U256& plain_x, const U256& plain_y, Point& point) {
  constexpr F kCurveB{PortableArithmetic<kP>::product(kB, F::Powers::kR2)};
  const F x = F::from_integer(plain_x);
  const F y = F::from_integer(plain_y);
  point = {x.value, y.value};
  return is_zero(mul_sub(sqr(x), x, sqr(y) + x + x + x - kCurveB).value) != 0;
}

template <Field F>
void invert(std::span<U256> values) {
  const Workspace<F> residues(values.size());
  for (size_t i = 0; i < values.size(); ++i) residues[i] = {values[i]};
  invert_nonzero<F>(residues);
  for (size_t i = 0; i < values.size(); ++i) values[i] = residues[i].value;
}

template <Field F>
constexpr ScalarKernels scalar_kernels() {
  return {lane_kernels<F>(), make_point<F>, invert<F>};
}

}  // namespace smgate::engine::cpu::sm2
