#pragma once

// Scalar multiplication from a table, over any field type.

#include <cassert>

#include "engine/cpu/sm2/kernels.h"
#include "engine/cpu/sm2/point.h"

namespace smgate::engine::cpu::sm2 {

/// A scalar in [1, n - 1] as signed odd digits. No digit is zero, so no addend is infinity.
///
/// An odd k below 2^m is the sum of +-2^i for i < m, with a plus wherever (k + 2^m - 1) / 2 has a
/// one. An even k is the negative of n - k, which is odd.
class Digits {
 public:
  /// The entry at `index` in the digit's row, or the negative of it.
  struct Digit {
    uint32_t index;
    Mask negative;
  };

  /// Where a row's digit lies among the bits. That is the same for every scalar.
  struct Place {
    Place(Shape shape, size_t row, size_t pass)
        : bit(pass * shape.bits_per_pass + row * shape.window), width(shape.width(row)) {}

    size_t bit;
    size_t width;
  };

  Digits() = default;

  [[gnu::always_inline]] Digits(const U256& k, Shape shape) {
    const Mask even = mask_of(~k[0] & 1);
    U256 negated;
    subtract(negated, kN, k);
    const U256 half = shift_right(select(even, negated, k), 0);
    for (size_t i = 0; i < 4; ++i) signs_[i] = half[i] ^ even;
    signs_[4] = even;
    const size_t top = shape.passes * shape.bits_per_pass - 1;
    signs_[top / 64] ^= uint64_t{1} << top % 64;
    assert(!shape.is_comb() || shape.passes == 1 || shape.passes == 4);
    if (shape.is_comb() && shape.passes == 4) deal_to_four();
  }

  [[gnu::always_inline]] Digit operator[](Place place) const {
    uint64_t bits = 0;
    std::memcpy(&bits, reinterpret_cast<const uint8_t*>(signs_) + place.bit / 8, sizeof bits);
    bits >>= place.bit % 8;
    const Mask negative = mask_of(~bits >> (place.width - 1) & 1);
    return {static_cast<uint32_t>(bits ^ negative) & ((1U << (place.width - 1)) - 1), negative};
  }

 private:
  /// Bits 0, 4, 8 and so on, side by side. PEXT would do, but on some CPUs its time varies.
  [[gnu::always_inline]] static uint64_t every_fourth_bit(uint64_t word) {
    word &= 0x1111111111111111;
    word = (word | word >> 3) & 0x0303030303030303;
    word = (word | word >> 6) & 0x000f000f000f000f;
    word = (word | word >> 12) & 0x000000ff000000ff;
    return (word | word >> 24) & 0xffff;
  }

  /// Leaves each of four passes' bits in a word of their own.
  [[gnu::always_inline]] void deal_to_four() {
    const uint64_t words[] = {signs_[0], signs_[1], signs_[2], signs_[3]};
    for (size_t pass = 0; pass < 4; ++pass) {
      uint64_t dealt = 0;
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) dealt |= every_fourth_bit(words[i] >> pass) << 16 * i;
      signs_[pass] = dealt;
    }
  }

  uint64_t signs_[5];
};

template <size_t kBytes>
struct RegisterOf {
  using Words [[gnu::vector_size(kBytes)]] = uint64_t;
  using Halves [[gnu::vector_size(kBytes)]] = uint32_t;  ///< SSE2 can compare nothing wider.
};

/// Copies out the `wanted` one of `count` blocks. It reads them all, so that no address depends on
/// which that is.
template <class Words, size_t kBlockSize>
[[gnu::always_inline]] inline void scan(const Words* blocks, size_t count, uint32_t wanted,
                                        Words (&found)[kBlockSize]) {
  using Halves = typename RegisterOf<sizeof(Words)>::Halves;
  Halves countdown = Halves{} + wanted;
#pragma GCC unroll 8
  for (Words& part : found) part = Words{};
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i, countdown -= 1) {
    const auto match = Words(countdown == 0);
#pragma GCC unroll 8
    for (size_t j = 0; j < kBlockSize; ++j) found[j] |= blocks[i * kBlockSize + j] & match;
  }
}

/// Copies out `row[index]` in constant time. It finds a group of entries first, so that each mask
/// serves several registers. So a row has at least four.
template <Field F>
void scan_row(const TableEntry* row, size_t row_size, uint32_t index, U256& x, U256& y) {
  using Words = typename RegisterOf<F::kRegisterBytes>::Words;
  constexpr size_t kEntrySize = sizeof(TableEntry) / sizeof(Words);
  constexpr uint32_t kGroupSize = kEntrySize > 2 ? 2 : 4;
  Words group[kGroupSize * kEntrySize];
  Words entry[kEntrySize];
  scan(reinterpret_cast<const Words*>(row), row_size / kGroupSize, index / kGroupSize, group);
  scan(group, kGroupSize, index % kGroupSize, entry);
  std::memcpy(&x, entry, sizeof x);
  std::memcpy(&y, reinterpret_cast<const uint8_t*>(entry) + sizeof x, sizeof y);
}

constexpr bool can_be_scanned(Shape shape) { return shape.row_size(shape.rows - 1) >= 4; }
static_assert(can_be_scanned(kFreshShape) && can_be_scanned(kKeyShape) &&
              can_be_scanned(kBaseShape));

/// The points that the digits of each lane's scalar stand for.
template <Field F, Secrecy kSecrecy>
class Addends {
 public:
  Addends(const PerLane<const Term*, F>& terms, Shape shape) : shape_(shape) {
    for (size_t lane = 0; lane < F::kLanes; ++lane) {
      digits_[lane] = Digits(terms.lanes[lane]->scalar, shape);
      tables_[lane] = terms.lanes[lane]->table;
    }
  }

  Affine<F> at(size_t row, size_t pass) {
    const Digits::Place place(shape_, row, pass);
    const size_t first = row * shape_.row_size();
    const size_t row_size = shape_.row_size(row);
    PerLane<U256, F> x;
    PerLane<U256, F> y;
    PerLane<Mask, F> negative;
    for (size_t lane = 0; lane < F::kLanes; ++lane) {
      const TableEntry* entries = tables_[lane] + first;
      const Digits::Digit digit = digits_[lane][place];
      negative[lane] = digit.negative;
      if constexpr (kSecrecy == Secrecy::kSecret) {
        scan_row<F>(entries, row_size, digit.index, x[lane], y[lane]);
      } else {
        x[lane] = entries[digit.index].x;
        y[lane] = entries[digit.index].y;
      }
    }
    const F positive = F::load(y.lanes);
    return {F::load(x.lanes), F::select(negative.lanes, F{} - positive, positive)};
  }

  /// Asks for the entries that `at` will read. A key's table is seldom in the cache.
  [[gnu::always_inline]] void prefetch(size_t row, size_t pass) const
    requires(kSecrecy == Secrecy::kPublic)
  {
    const Digits::Place place(shape_, row, pass);
    const size_t first = row * shape_.row_size();
    for (size_t lane = 0; lane < F::kLanes; ++lane) {
      __builtin_prefetch(tables_.lanes[lane] + first + digits_.lanes[lane][place].index);
    }
  }

  /// Asked for all at once, they arrive together.
  [[gnu::always_inline]] void prefetch_all() const {
    if (!shape_.is_comb()) return;  // The table has only just been made.
    for (size_t pass = shape_.passes; pass-- > 0;) {
      for (size_t row = shape_.rows; row-- > 0;) prefetch(row, pass);
    }
  }

 private:
  Shape shape_;
  PerLane<Digits, F> digits_;
  PerLane<const TableEntry*, F> tables_;
};

/// Each lane's term, which is never infinity.
///
/// Only the last addition can meet its own addend or the negative of it. Bit 0 comes last, and
/// before it the sum plus or minus the addend is a signed sum of distinct powers 2^i with i > 0:
/// not zero, even, and smaller than 2^256 < 2n. So it is no multiple of the odd n.
template <Field F, Secrecy kSecrecy>
Jacobian<F> evaluate(const PerLane<const Term*, F>& terms, Shape shape) {
  Addends<F, kSecrecy> addends(terms, shape);
  if constexpr (kSecrecy == Secrecy::kPublic) addends.prefetch_all();
  Jacobian<F> sum{};
  bool started = false;
  for (size_t pass = shape.passes; pass-- > 0;) {
    if (started) {
      for (size_t bit = 0; bit < shape.doublings; ++bit) double_point(sum);
    }
    for (size_t row = shape.rows; row-- > 0;) {
      const Affine<F> addend = addends.at(row, pass);
      if (!started) {
        sum = to_jacobian(addend);
        started = true;
      } else if (row > 0 || pass > 0) {
        add_distinct(sum, addend);
      } else {
        sum = add(sum, addend);
      }
    }
  }
  return sum;
}

}  // namespace smgate::engine::cpu::sm2
