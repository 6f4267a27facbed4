#pragma once

// Lets a test that is compiled for any CPU drive each field type, down to its limbs.

#include <span>

#include "engine/cpu/sm2/u256.h"

namespace smgate::test {

/// One lane of an element, least significant limb first.
using Limbs = std::array<int64_t, 9>;

struct Interval {
  double low;
  double high;
};

/// What an operand may hold.
struct Extent {
  Interval limbs;  ///< All but the top one, in units of the radix.
  Interval value;  ///< In units of the modulus.
};

struct Operand {
  Extent extent;
  Limbs lanes[16];
};

enum class Operation {
  kSum,
  kDifference,
  kThreeHalves,
  kMul,
  kSqr,
  kMulSub,
  kSqrSub,
  kMulSubMul,
  kMulSubSqr,
};

struct FieldProbe {
  size_t lanes;
  size_t limb_count;
  int limb_bits;
  /// Reads four operands, and writes `lanes` results.
  void (*apply)(Operation operation, const Operand* operands, Limbs* results);
  void (*load)(const engine::cpu::sm2::U256* lanes, Limbs* results);
  void (*store)(const Operand& operand, engine::cpu::sm2::U256* lanes);
  /// Null unless the field has `tamed`.
  void (*tame)(const Operand& operand, Limbs* results);
  /// In place, on `vectors` * `lanes` values.
  void (*invert_all)(engine::cpu::sm2::U256* values, size_t vectors);
};

extern const FieldProbe kPortableProbe;
extern const FieldProbe kScalarProbe;
extern const FieldProbe kMulxProbe;
extern const FieldProbe kAvx2Probe;
extern const FieldProbe kMixedProbe;
extern const FieldProbe kIfmaProbe;
extern const FieldProbe kIfmaPairProbe;

}  // namespace smgate::test
