#pragma once

// Moving items and their points between memory and the lanes of a field type.

#include "engine/cpu/sm2/kernels.h"
#include "engine/cpu/sm2/point.h"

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

}  // namespace smgate::engine::cpu::sm2
