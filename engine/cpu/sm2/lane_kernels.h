#pragma once

// `LaneKernels` for any field type. Each instruction set's source file instantiates them.

#include "engine/cpu/sm2/comb.h"
#include "engine/cpu/sm2/multiply.h"

namespace smgate::engine::cpu::sm2 {

/// Sets `chain` to p, 3p, 5p and so on, each with the ratio of its z to that of the one before.
/// Returns the last z, which is not zero because p has order n.
template <Field F>
F chain_odd_multiples(const Affine<F>& p, std::span<CoZSum<F>> chain) {
  Jacobian<F> doubled = to_jacobian(p);
  double_point(doubled);
  Affine<F> step{doubled.x, doubled.y};
  chain[0] = {rescale(p.x, p.y, doubled.z), doubled.z};
  F z = doubled.z;
  for (size_t i = 1; i < chain.size(); ++i) {
    chain[i] = add_co_z(step, chain[i - 1].point);
    z = mul(z, chain[i].z_ratio);
  }
  return z;
}

template <Field F>
void fill_rows(std::span<const Blank> rows, size_t row_size) {
  const Vectors<F, const Blank> vectors{rows};
  const Workspace<CoZSum<F>, Secrecy::kPublic> chains(vectors.count() * row_size);
  const Workspace<F, Secrecy::kPublic> last_z(vectors.count());
  for (size_t v = 0; v < vectors.count(); ++v) {
    const Affine<F> first =
        load_points<F>([&](size_t lane) -> const Point& { return vectors.item(v, lane).point; });
    last_z[v] = chain_odd_multiples(first, chains.subspan(v * row_size, row_size));
  }
  invert_nonzero<F>(last_z);
  for (size_t v = 0; v < vectors.count(); ++v) {
    F z_inverse = last_z[v];
    for (size_t i = row_size; i-- > 0;) {
      const CoZSum<F>& link = chains[v * row_size + i];
      store_points(rescale(link.point.x, link.point.y, z_inverse),
                   [&](size_t lane) -> Point& { return vectors.item(v, lane).entries[i]; });
      z_inverse = mul(z_inverse, link.z_ratio);
    }
  }
}

template <Field F>
using ItemVectors = Vectors<F, Multiplication* const>;

template <Field F>
PerLane<const Term*, F> terms_of(const ItemVectors<F>& vectors, size_t v,
                                 Term Multiplication::* term) {
  PerLane<const Term*, F> terms;
  for (size_t lane = 0; lane < F::kLanes; ++lane) terms[lane] = &(vectors.item(v, lane)->*term);
  return terms;
}

/// Sets each item's result to what `compute` returns for the number of its vector. It asks in
/// order.
template <Field F, class Compute>
void compute_results(const ItemVectors<F>& vectors, Compute compute) {
  const Workspace<Affine<F>> points(vectors.count());
  const Workspace<F> z(vectors.count());
  for (size_t v = 0; v < vectors.count(); ++v) {
    const Jacobian<F> result = compute(v);
    points[v] = {result.x, result.y};
    z[v] = result.z;
  }
  invert_all<F>(z);
  const F out_of_montgomery = broadcast<F>({1});
  for (size_t v = 0; v < vectors.count(); ++v) {
    const Affine<F> point = rescale(points[v].x, points[v].y, z[v]);
    store_points<F>({mul(point.x, out_of_montgomery), mul(point.y, out_of_montgomery)},
                    [&](size_t lane) -> Multiplication& { return *vectors.item(v, lane); });
  }
}

template <Field F>
void multiply(std::span<Multiplication* const> items, Shape shape) {
  const ItemVectors<F> vectors{items};
  compute_results(vectors, [&](size_t v) {
    return evaluate<F, Secrecy::kSecret>(terms_of(vectors, v, &Multiplication::term), shape);
  });
}

/// kP + sG for one vector, whatever its points are.
template <Field F>
Jacobian<F> combine_vector(const ItemVectors<F>& vectors, size_t v, Shape shape, Shape base_shape) {
  return add(
      evaluate<F, Secrecy::kPublic>(terms_of(vectors, v, &Multiplication::term), shape),
      evaluate<F, Secrecy::kPublic>(terms_of(vectors, v, &Multiplication::base_term), base_shape));
}

template <Field F>
void combine(std::span<Multiplication* const> items, Shape shape, Shape base_shape) {
  const ItemVectors<F> vectors{items};
  compute_results(vectors, [&](size_t v) { return combine_vector(vectors, v, shape, base_shape); });
}

template <Field F, auto kCombine = combine<F>>
constexpr LaneKernels lane_kernels() {
  return {.lanes = F::kLanes,
          .stack_bytes = 4096 + 56 * sizeof(F),  // Nearly twice what GCC uses.
          .fill_rows = fill_rows<F>,
          .fill_combs = fill_combs<F>,
          .multiply = multiply<F>,
          .combine = kCombine};
}

}  // namespace smgate::engine::cpu::sm2
