#pragma once

// kP + sG for public scalars, with most of the additions in affine form.
//
// The addends between two runs of doublings may be added in any order. So they are added in pairs,
// then the sums in pairs, and so on. The additions of one such level are independent, and can share
// an inversion, which makes each cost 5M + S in place of 8M + 3S.

#include <algorithm>
#include <cassert>

#include "engine/cpu/sm2/lane_kernels.h"

namespace smgate::engine::cpu::sm2 {

/// A field that can bring a loaded value within the bounds of a product for less than a product.
template <class F>
concept Tamable = Field<F> && requires(const F a) {
  { tamed(a) } -> std::same_as<F>;
};

/// Works out a few vectors at a time. It branches on its data.
template <Tamable F>
class PairwiseSums {
 public:
  /// More would share the inversions better, and push the addends out of the second-level cache.
  static constexpr size_t kVectorsAtOnce = 4;

  PairwiseSums(const ItemVectors<F>& vectors, Shape shape, Shape base_shape)
      : vectors_(vectors),
        shape_(shape),
        base_shape_(base_shape),
        per_vector_(shape.digits() + base_shape.digits()),
        points_(std::min(kVectorsAtOnce, vectors.count()) * per_vector_),
        products_(kVectorsAtOnce * (per_vector_ / 2 + 1)),
        pairs_(per_vector_ / 2) {
    assert(base_shape.passes == 1);
  }

  /// Vector `v`'s result. Call it for each vector in order.
  Jacobian<F> operator()(size_t v) {
    const size_t place = v % kVectorsAtOnce;
    if (place == 0) add_in_pairs(v, std::min(kVectorsAtOnce, vectors_.count() - v));
    const Jacobian<F> sum = add_the_rest(points_of(place));
    // Two points meet only if someone has arranged it. Once zero, z stays so.
    const bool have_met = pair_has_met_[place] || has_zero_lane(sum.z);
    return have_met ? combine_vector(vectors_, v, shape_, base_shape_) : sum;
  }

 private:
  /// Four levels leave every 16th point. Each doubles the bound on x, and the last takes it to
  /// 31.6 of the 32 that `Avx2Field` allows.
  static constexpr size_t kLastGap = 8;

  /// How many addends ahead of its use an entry is fetched. Asked for all at once, many come late.
  static constexpr size_t kLead = 8;

  /// The places of two points. Their sum takes the first.
  struct Pair {
    size_t first;
    size_t second;
  };

  static bool has_zero_lane(const F& a) {
    Mask any = 0;
    for (const Mask lane : zero_lanes(a).lanes) any |= lane;
    return any != 0;
  }

  /// A vector's points lie pass by pass, the highest first. The last pass also has those of G.
  size_t points_in(size_t pass) const { return shape_.rows + (pass == 0 ? base_shape_.rows : 0); }
  Affine<F>* points_of(size_t place) const { return &points_[place * per_vector_]; }
  F* products_of(size_t place) const { return &products_[place * (pairs_.size() + 1)]; }

  /// Returns the end of what it has written.
  static Affine<F>* load(const PerLane<const Term*, F>& terms, Shape shape, Affine<F>* next) {
    Addends<F, Secrecy::kPublic> addends(terms, shape);
    size_t row_ahead = 0;
    size_t passes_ahead = shape.passes;
    const auto fetch_next = [&] {
      if (passes_ahead == 0) return;
      addends.prefetch(row_ahead, passes_ahead - 1);
      if (++row_ahead < shape.rows) return;
      row_ahead = 0;
      --passes_ahead;
    };
    for (size_t i = 0; i < kLead; ++i) fetch_next();
    for (size_t pass = shape.passes; pass-- > 0;) {
      for (size_t row = 0; row < shape.rows; ++row, ++next) {
        fetch_next();
        const Affine<F> point = addends.at(row, pass);
        set(next->x, [&] { return tamed(point.x); });
        set(next->y, [&] { return tamed(point.y); });
      }
    }
    return next;
  }

  /// The pairs of points that lie `gap` apart within a pass.
  std::span<const Pair> pairs_at(size_t gap) {
    size_t count = 0;
    for (size_t pass = shape_.passes, start = 0; pass-- > 0; start += points_in(pass)) {
      for (size_t i = 0; i + gap < points_in(pass); i += 2 * gap) {
        pairs_[count++] = {start + i, start + i + gap};
      }
    }
    return pairs_.first(count);
  }

  void add_in_pairs(size_t first_vector, size_t count) {
    for (size_t place = 0; place < count; ++place) {
      const size_t v = first_vector + place;
      Affine<F>* const of_base =
          load(terms_of(vectors_, v, &Multiplication::term), shape_, points_of(place));
      load(terms_of(vectors_, v, &Multiplication::base_term), base_shape_, of_base);
      pair_has_met_[place] = false;
    }
    for (size_t gap = 1; gap <= kLastGap; gap *= 2) {
      const std::span<const Pair> pairs = pairs_at(gap);
      F inverses[kVectorsAtOnce];
      for (size_t place = 0; place < count; ++place) {
        inverses[place] = multiply_differences(pairs, points_of(place), products_of(place));
        pair_has_met_[place] |= has_zero_lane(inverses[place]);
        // Its sums will not be used, and a zero would spoil the other vectors'.
        if (pair_has_met_[place]) inverses[place] = F::one();
      }
      invert_nonzero<F>({inverses, count});
      for (size_t place = 0; place < count; ++place) {
        add_pairs(pairs, points_of(place), products_of(place), inverses[place]);
      }
    }
  }

  /// `products[i]` gets the product of the first i pairs' differences in x. Returns that of all.
  static const F& multiply_differences(std::span<const Pair> pairs, const Affine<F>* points,
                                       F* products) {
    products[0] = F::one();
    for (size_t i = 0; i < pairs.size(); ++i) {
      const F difference = points[pairs[i].second].x - points[pairs[i].first].x;
      set(products[i + 1], [&] { return mul(products[i], difference); });
    }
    return products[pairs.size()];
  }

  static void add_pairs(std::span<const Pair> pairs, Affine<F>* points, const F* products,
                        F inverse) {
    for (size_t i = pairs.size(); i-- > 0;) {
      Affine<F>& p = points[pairs[i].first];
      const Affine<F>& q = points[pairs[i].second];
      const F inverse_of_this = mul(inverse, products[i]);
      inverse = mul(inverse, q.x - p.x);
      add_affine(p, q, inverse_of_this);
    }
  }

  Jacobian<F> add_the_rest(const Affine<F>* points) const {
    Jacobian<F> sum = to_jacobian(points[0]);
    for (size_t pass = shape_.passes; pass-- > 0; points += points_in(pass)) {
      const bool is_first = pass + 1 == shape_.passes;
      for (size_t bit = 0; !is_first && bit < shape_.doublings; ++bit) double_point(sum);
      for (size_t i = is_first ? 2 * kLastGap : 0; i < points_in(pass); i += 2 * kLastGap) {
        add_distinct(sum, points[i]);
      }
    }
    return sum;
  }

  const ItemVectors<F> vectors_;
  const Shape shape_;
  const Shape base_shape_;
  const size_t per_vector_;
  const Workspace<Affine<F>, Secrecy::kPublic> points_;
  const Workspace<F, Secrecy::kPublic> products_;
  const Workspace<Pair, Secrecy::kPublic> pairs_;
  bool pair_has_met_[kVectorsAtOnce]{};
};

/// As `combine`.
template <Tamable F>
void combine_pairwise(std::span<Multiplication* const> items, Shape shape, Shape base_shape) {
  const ItemVectors<F> vectors{items};
  compute_results(vectors, PairwiseSums<F>(vectors, shape, base_shape));
}

}  // namespace smgate::engine::cpu::sm2
