#pragma once

#include <cassert>

namespace smgate::engine::cpu::sm2 {

#ifndef NDEBUG

/// The least and the most that a quantity can be. Debug builds carry one beside each vector field
/// element and assert what each operation requires of it. A range follows from the formula and not
/// from the data, so one run proves the bounds for every input.
struct Range {
  double low;
  double high;

  [[gnu::always_inline]] bool is_within(double least, double most) const {
    return low >= least && high <= most;
  }
  [[gnu::always_inline]] double magnitude() const { return high > -low ? high : -low; }

  [[gnu::always_inline]] friend Range either(Range a, Range b) {
    return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
  }
  [[gnu::always_inline]] friend Range operator+(Range a, Range b) {
    return {a.low + b.low, a.high + b.high};
  }
  [[gnu::always_inline]] friend Range operator-(Range a, Range b) {
    return {a.low - b.high, a.high - b.low};
  }
  [[gnu::always_inline]] friend Range operator*(Range a, double factor) {
    return factor < 0 ? Range{a.high * factor, a.low * factor}
                      : Range{a.low * factor, a.high * factor};
  }
  [[gnu::always_inline]] friend Range operator*(Range a, Range b) {
    return either(a * b.low, a * b.high);
  }
};

#else

/// Release builds keep nothing.
struct Range {
  Range() = default;
  constexpr Range(double /*low*/, double /*high*/) {}

  friend Range either(Range /*a*/, Range /*b*/) { return {}; }
  friend Range operator+(Range /*a*/, Range /*b*/) { return {}; }
  friend Range operator-(Range /*a*/, Range /*b*/) { return {}; }
  friend Range operator*(Range /*a*/, double /*factor*/) { return {}; }
  friend Range operator*(Range /*a*/, Range /*b*/) { return {}; }
};

#endif

}  // namespace smgate::engine::cpu::sm2
