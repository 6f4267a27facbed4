#pragma once

// `LaneKernels` for any field type. Each instruction set's source file instantiates them.

#include "engine/cpu/sm2/multiply.h"

namespace smgate::engine::cpu::sm2 {

/// Items dealt out to vectors of `F::kLanes`. Spare lanes repeat the last item, so that every lane
/// holds a valid input, and writing a spare lane's result back changes nothing.
template <Field F, class Item>
struct Vectors {
  std::span<Item> items;

  size_t count() const { return (items.size() + F::kLanes - 1) / F::kLanes; }

  Item& item(size_t vector, size_t lane) const {
    const size_t index = vector * F::kLanes + lane;
    return items[index < items.size() ? index : items.size() - 1];
  }
};

template <Field F, class PointOfLane>
Affine<F> load_points(PointOfLane point_of) {
  PerLane<U256, F> x;
  PerLane<U256, F> y;
  for (size_t lane = 0; lane < F::kLanes; ++lane) {
    x[lane] = point_of(lane).x;
    y[lane] = point_of(lane).y;
  }
  return {F::load(x.lanes), F::load(y.lanes)};
}

/// `target_of(lane)` is anything with an x and a y.
template <Field F, class TargetOfLane>
void store_points(const Affine<F>& points, TargetOfLane target_of) {
  PerLane<U256, F> x;
  PerLane<U256, F> y;
  points.x.store(x.lanes);
  points.y.store(y.lanes);
  for (size_t lane = 0; lane < F::kLanes; ++lane) {
    target_of(lane).x = x[lane];
    target_of(lane).y = y[lane];
  }
}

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
void fill_rows(std::span<const Row> rows, size_t row_size) {
  const Vectors<F, const Row> vectors{rows};
  const Workspace<CoZSum<F>, Secrecy::kPublic> chains(vectors.count() * row_size);
  const Workspace<F, Secrecy::kPublic> last_z(vectors.count());
  for (size_t v = 0; v < vectors.count(); ++v) {
    const Affine<F> first =
        load_points<F>([&](size_t lane) -> const Point& { return vectors.item(v, lane).first; });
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
void fork_entries(std::span<const Fork> forks) {
  const Vectors<F, const Fork> vectors{forks};
  const F one = F::one();
  const auto load = [&](size_t v, auto Fork::* point) {
    const Affine<F> loaded = load_points<F>(
        [&](size_t lane) -> const Point& { return *(vectors.item(v, lane).*point); });
    return Affine<F>{mul(loaded.x, one), mul(loaded.y, one)};  // The products tame it.
  };
  const Workspace<Affine<F>, Secrecy::kPublic> entries(vectors.count());
  const Workspace<Affine<F>, Secrecy::kPublic> teeth(vectors.count());
  const Workspace<F, Secrecy::kPublic> inverses(vectors.count());
  for (size_t v = 0; v < vectors.count(); ++v) {
    entries[v] = load(v, &Fork::lower);
    teeth[v] = load(v, &Fork::tooth);
    inverses[v] = teeth[v].x - entries[v].x;
  }
  invert_nonzero<F>(inverses);
  for (size_t v = 0; v < vectors.count(); ++v) {
    const auto store_sum = [&](const Affine<F>& addend, Point* Fork::* target) {
      Affine<F> sum = entries[v];
      add_affine(sum, addend, inverses[v]);
      store_points(sum, [&](size_t lane) -> Point& { return *(vectors.item(v, lane).*target); });
    };
    store_sum(teeth[v], &Fork::upper);
    store_sum({teeth[v].x, F{} - teeth[v].y}, &Fork::lower);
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
          .fork = fork_entries<F>,
          .multiply = multiply<F>,
          .combine = kCombine};
}

}  // namespace smgate::engine::cpu::sm2
