#pragma once

#include "engine/cpu/sm2/field.h"
#include "tests/engine/sm2/field_probe.h"

namespace smgate::test {

/// The probe for `Access::Field`. `Access` gives the radix, and reads and writes one limb.
template <class Access>
class ProbeOf {
 public:
  static constexpr FieldProbe make() {
    FieldProbe probe{F::kLanes, Access::kCount, Access::kBits, apply,
                     load,      store,          nullptr,       invert_all};
    if constexpr (requires(const F a) { tamed(a); }) probe.tame = tame;
    return probe;
  }

 private:
  using F = typename Access::Field;
  using U256 = engine::cpu::sm2::U256;

  static F element_of(const Operand& operand) {
    F element{};
    for (size_t lane = 0; lane < F::kLanes; ++lane) {
      for (size_t i = 0; i < Access::kCount; ++i) {
        Access::set(element, i, lane, static_cast<uint64_t>(operand.lanes[lane][i]));
      }
    }
    Access::declare(element, operand.extent);
    return element;
  }

  static void write(const F& element, Limbs* lanes) {
    for (size_t lane = 0; lane < F::kLanes; ++lane) {
      for (size_t i = 0; i < Access::kCount; ++i) {
        lanes[lane][i] = static_cast<int64_t>(Access::get(element, i, lane));
      }
    }
  }

  static F compute(Operation operation, const F& a, const F& b, const F& c, const F& d) {
    switch (operation) {
      case Operation::kSum:
        return a + b;
      case Operation::kDifference:
        return a - b;
      case Operation::kThreeHalves:
        return three_halves(a);
      case Operation::kMul:
        return mul(a, b);
      case Operation::kSqr:
        return sqr(a);
      case Operation::kMulSub:
        return mul_sub(a, b, c);
      case Operation::kSqrSub:
        return sqr_sub(a, c);
      case Operation::kMulSubMul:
        return mul_sub_mul(a, b, c, d);
      case Operation::kMulSubSqr:
        break;
    }
    return mul_sub_sqr(a, b, c);
  }

  static void apply(Operation operation, const Operand* operands, Limbs* results) {
    write(compute(operation, element_of(operands[0]), element_of(operands[1]),
                  element_of(operands[2]), element_of(operands[3])),
          results);
  }

  static void load(const U256* lanes, Limbs* results) { write(F::load(lanes), results); }

  static void store(const Operand& operand, U256* lanes) { element_of(operand).store(lanes); }

  static void tame(const Operand& operand, Limbs* results) {
    write(tamed(element_of(operand)), results);
  }

  static void invert_all(U256* values, size_t vectors) {
    const engine::cpu::sm2::Workspace<F> elements(vectors);
    for (size_t v = 0; v < vectors; ++v) {
      elements[v] = mul(F::load(values + v * F::kLanes), F::one());
    }
    engine::cpu::sm2::invert_all<F>(elements);
    for (size_t v = 0; v < vectors; ++v) elements[v].store(values + v * F::kLanes);
  }
};

}  // namespace smgate::test
