#pragma once

// Building the tables whose shape is a comb, one table to a lane.
//
// An entry is a sum of its row's teeth, each with a sign. So it is a sum of the row's high teeth,
// plus or minus one of its low teeth, and those two entries share an inverse. No such pair of
// addends is equal or opposite: that would make a multiple of n from a row's few powers of two.

#include <cassert>
#include <vector>

#include "engine/cpu/sm2/vectors.h"

namespace smgate::engine::cpu::sm2 {

/// Builds a vector of combs at a time. Its points are public.
template <Field F>
class CombBuilder {
 public:
  explicit CombBuilder(Shape shape)
      : shape_(shape), teeth_(shape.bits_per_pass), sums_(2 * shape.rows * sums_per_half()) {
    assert(shape.is_comb() && shape.width(shape.rows - 1) >= 2);
  }

  /// Calls `store(index, entry)` for every entry of the combs of `points`.
  template <class Store>
  void build(const Affine<F>& points, Store store) {
    space_out_teeth(points);
    sum_halves();
    join_halves(store);
  }

 private:
  /// The high or the low teeth of a row, and their sums with a plus on the highest.
  struct Half {
    std::span<const Affine<F>> teeth;
    std::span<Affine<F>> sums;  ///< A one in the index is a plus on that tooth.
  };

  /// `point` plus and minus `addend`, and the places of the two results.
  template <class Place>
  struct Fork {
    const Affine<F>* point;
    const Affine<F>* addend;
    Place sum;
    Place difference;
  };

  size_t sums_per_half() const { return size_t{1} << (shape_.window - 1) / 2; }

  /// Each row has two, the low one first.
  Half half(size_t index) const {
    const size_t row = index / 2;
    const auto all = teeth_.subspan(row * shape_.window, shape_.width(row));
    const auto teeth = index % 2 == 0 ? all.first(all.size() / 2) : all.subspan(all.size() / 2);
    return {teeth, sums_.subspan(index * sums_per_half(), size_t{1} << (teeth.size() - 1))};
  }

  void space_out_teeth(const Affine<F>& points) {
    const Workspace<F, Secrecy::kPublic> z(teeth_.size());
    Jacobian<F> tooth = to_jacobian(points);
    for (size_t i = 0; i < teeth_.size(); ++i) {
      for (size_t bit = 0; i > 0 && bit < shape_.passes; ++bit) double_point(tooth);
      teeth_[i] = {tooth.x, tooth.y};
      z[i] = tooth.z;
    }
    invert_nonzero<F>(z);
    for (size_t i = 0; i < z.size(); ++i) teeth_[i] = rescale(teeth_[i].x, teeth_[i].y, z[i]);
  }

  /// A half starts as its highest tooth, and each lower one forks every sum so far.
  void sum_halves() {
    for (size_t i = 0; i < 2 * shape_.rows; ++i) half(i).sums[0] = half(i).teeth.back();
    for (size_t bit = (shape_.window - 1) / 2; bit-- > 0;) {
      const size_t gap = size_t{1} << bit;
      std::vector<Fork<Affine<F>*>> forks;
      for (size_t i = 0; i < 2 * shape_.rows; ++i) {
        const auto [teeth, sums] = half(i);
        for (size_t at = 0; at + gap < sums.size(); at += 2 * gap) {
          forks.push_back({&sums[at], &teeth[bit], &sums[at + gap], &sums[at]});
        }
      }
      work_out(forks, [](Affine<F>* place, const Affine<F>& result) { *place = result; });
    }
  }

  /// Subtracting a low sum flips the sign of every low tooth.
  template <class Store>
  void join_halves(Store store) const {
    std::vector<Fork<size_t>> forks;
    for (size_t row = 0; row < shape_.rows; ++row) {
      const auto low = half(2 * row).sums;
      size_t middle = row * shape_.row_size() + low.size();
      for (const Affine<F>& high : half(2 * row + 1).sums) {
        for (size_t i = 0; i < low.size(); ++i) {
          forks.push_back({&high, &low[i], middle + i, middle - 1 - i});
        }
        middle += 2 * low.size();
      }
    }
    work_out(forks, store);
  }

  /// With one inversion. A fork's difference may take the place of its point.
  template <class Place, class Put>
  static void work_out(const std::vector<Fork<Place>>& forks, Put put) {
    const Workspace<F, Secrecy::kPublic> inverses(forks.size());
    for (size_t i = 0; i < forks.size(); ++i) inverses[i] = forks[i].addend->x - forks[i].point->x;
    invert_nonzero<F>(inverses);
    for (size_t i = 0; i < forks.size(); ++i) {
      const auto add_and_put = [&](const Affine<F>& addend, Place place) {
        Affine<F> result = *forks[i].point;
        add_affine(result, addend, inverses[i]);
        put(place, result);
      };
      const Affine<F>& addend = *forks[i].addend;
      add_and_put(addend, forks[i].sum);
      add_and_put({addend.x, F{} - addend.y}, forks[i].difference);
    }
  }

  const Shape shape_;
  const Workspace<Affine<F>, Secrecy::kPublic> teeth_;
  const Workspace<Affine<F>, Secrecy::kPublic> sums_;
};

template <Field F>
void fill_combs(std::span<const Blank> combs, Shape shape) {
  const Vectors<F, const Blank> vectors{combs};
  CombBuilder<F> builder(shape);
  for (size_t v = 0; v < vectors.count(); ++v) {
    const Affine<F> points =
        load_points<F>([&](size_t lane) -> const Point& { return vectors.item(v, lane).point; });
    builder.build(points, [&](size_t index, const Affine<F>& entry) {
      store_points(entry,
                   [&](size_t lane) -> Point& { return vectors.item(v, lane).entries[index]; });
    });
  }
}

}  // namespace smgate::engine::cpu::sm2
