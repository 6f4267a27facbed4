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

/// The layout of a table of multiples of a point P. A scalar is cut into odd digits of `window`
/// bits, and each row serves `stride` neighbouring digits, one in each pass: row r holds 1, 3, ...,
/// 2^window - 1 times 2^(r * stride * window) P. A longer stride makes a smaller table, and costs
/// doublings.
struct Shape {
  size_t window;
  size_t stride;

  constexpr size_t digits() const { return (256 + window - 1) / window; }
  /// The rows that serve a digit in the given pass. The last row may serve fewer than `stride`.
  constexpr size_t rows(size_t pass = 0) const { return (digits() - pass + stride - 1) / stride; }
  constexpr size_t row_size() const { return size_t{1} << (window - 1); }
  constexpr size_t size() const { return rows() * row_size(); }
};

/// For a point that is used once: a single row, of 1 KiB.
inline constexpr Shape kFreshShape{.window = 5, .stride = 52};
/// For a frequent key, 22 KiB. It leaves 18 of the 255 doublings.
inline constexpr Shape kKeyShape{.window = 6, .stride = 4};
/// For G and secret scalars, 86 KiB. A wider window would cost more in scanning than it saves.
inline constexpr Shape kBaseShape{.window = 6, .stride = 1};
/// For G and public scalars, 256 KiB.
inline constexpr Shape kWideBaseShape{.window = 8, .stride = 1};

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

/// A row of a table that is still to be filled with the odd multiples of `first`.
struct Row {
  Point first;
  TableEntry* entries;
};

/// Curve arithmetic, one item to a lane. The items of one call share their inversions.
struct LaneKernels {
  size_t lanes;
  /// How much of the stack a call may leave secrets on.
  size_t stack_bytes;
  void (*fill_rows)(std::span<const Row> rows, size_t row_size);
  /// kP, in constant time.
  void (*multiply)(std::span<Multiplication* const> items, Shape shape);
  /// kP + sG, for public scalars.
  void (*combine)(std::span<Multiplication* const> items, Shape shape, Shape base_shape);
};

/// The kernels of one lane, and the steps that do not gain from more.
struct ScalarKernels : LaneKernels {
  /// Takes plain integers below p. False if they are not on the curve.
  bool (*make_point)(const U256& x, const U256& y, Point& point);
  /// Sets the first point of each row after row 0 to 2^`doublings` times that of the row before.
  void (*start_rows)(std::span<Row> rows, size_t doublings);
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
