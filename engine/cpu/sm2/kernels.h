#pragma once

// The boundary between SM2 and the code that is compiled once for each instruction set.

#include <span>
#include <string_view>

#include "engine/cpu/sm2/u256.h"

namespace smgate::engine::cpu::sm2 {

/// A point on the curve, in Montgomery form with R = 2^256.
struct Point {
  U256 x;
  U256 y;

  friend bool operator==(const Point&, const Point&) = default;
};

/// A point in a cache line of its own.
struct alignas(64) TableEntry : Point {};

/// The layout of a table of multiples of a point P, and so the way to cut a scalar for it.
///
/// The scalar is written as a sum of +-2^i, and those bits are dealt out to `passes`, with
/// doublings between them. Within a pass each row serves a digit of `window` bits. It holds that
/// digit's values with a plus in the highest bit, and the others are their negatives.
struct Shape {
  size_t window;
  size_t passes;
  size_t bits_per_pass;
  size_t rows;
  size_t doublings;  ///< Between two passes.

  /// Each pass takes the next `window` bits, so one row serves them all: P, 3P, 5P and so on.
  static constexpr Shape odd_multiples(size_t window) {
    return {window, (256 + window - 1) / window, window, 1, window};
  }
  /// The bits are dealt out one at a time, so a digit's bits, the teeth, lie `passes` apart (Lim
  /// and Lee, "More flexible exponentiation with precomputation", CRYPTO 1994).
  static constexpr Shape comb(size_t window, size_t passes) {
    return {window, passes, 256 / passes, (256 / passes + window - 1) / window, 1};
  }

  constexpr bool is_comb() const { return doublings == 1; }
  constexpr size_t digits() const { return passes * rows; }
  /// The bits of a row's digits. Only the last row can have fewer than `window`.
  constexpr size_t width(size_t row) const {
    return row + 1 < rows ? window : bits_per_pass - row * window;
  }
  constexpr size_t row_size(size_t row = 0) const { return size_t{1} << (width(row) - 1); }
  constexpr size_t size() const { return (rows - 1) * row_size() + row_size(rows - 1); }
};

/// For a point that is used once, 1 KiB.
inline constexpr Shape kFreshShape = Shape::odd_multiples(/*window=*/5);
/// For a frequent key, 20.5 KiB. It leaves 3 of the 255 doublings.
inline constexpr Shape kKeyShape = Shape::comb(/*window=*/6, /*passes=*/4);
/// For G and secret scalars, 84.5 KiB. A wider window would cost more in scanning than it saves.
inline constexpr Shape kBaseShape = Shape::comb(/*window=*/6, /*passes=*/1);
/// For G and public scalars, 1.4 MiB.
inline constexpr Shape kWideBaseShape = Shape::comb(/*window=*/11, /*passes=*/1);

/// A multiple of a point, given by its table. The scalar is in [1, n - 1].
struct Term {
  U256 scalar;
  const TableEntry* table;
};

struct Multiplication {
  Point point;     ///< P, unless that is the generator G.
  Term term;       ///< k and the table of P.
  Term base_term;  ///< s and the table of G, for `combine` alone.
  U256 x;          ///< The result, as plain integers. Infinity is (0, 0).
  U256 y;
};

/// A table that is still to be filled with multiples of `point`.
struct Blank {
  Point point;
  TableEntry* entries;
};

/// Curve arithmetic, one item to a lane. A call's items share their inversions, or in `fill_combs`
/// a vector's do.
struct LaneKernels {
  size_t lanes;
  /// How much of the stack a call may leave secrets on.
  size_t stack_bytes;
  /// With P, 3P, 5P and so on.
  void (*fill_rows)(std::span<const Blank> rows, size_t row_size);
  /// All kernels give the same bytes.
  void (*fill_combs)(std::span<const Blank> combs, Shape shape);
  /// kP, in constant time.
  void (*multiply)(std::span<Multiplication* const> items, Shape shape);
  /// kP + sG, for public scalars.
  void (*combine)(std::span<Multiplication* const> items, Shape shape, Shape base_shape);
};

/// The kernels of one lane, and the steps that do not gain from more.
struct ScalarKernels : LaneKernels {
  /// Takes plain integers below p. False if they are not on the curve.
  bool (*make_point)(const U256& x, const U256& y, Point& point);
  /// Inverts values in Montgomery form, none of them zero.
  void (*invert)(std::span<U256> values);
};

extern const ScalarKernels kPortableKernels;

#if defined(__x86_64__)
extern const ScalarKernels kMulxKernels;  ///< BMI2. The vector kernels need it too.
extern const LaneKernels kAvx2Kernels;
extern const LaneKernels kMixedKernels;  ///< A vector of AVX2, and three lanes in words beside it.
extern const LaneKernels kIfmaKernels;
extern const LaneKernels kIfmaPairKernels;  ///< Two vectors interleaved.
#endif

}  // namespace smgate::engine::cpu::sm2
