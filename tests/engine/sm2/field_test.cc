// Each field type against big integers, with operands at the bounds that its header states.

#include <cmath>

#include "engine/cpu/features.h"
#include "engine/cpu/sm2/modular.h"
#include "tests/engine/sm2/field_probe.h"
#include "tests/engine/sm2/fixture.h"

namespace smgate::test {
namespace {

using namespace engine::cpu;
using sm2::U256;

struct FieldCase {
  const char* name;
  const FieldProbe* probe;
  Features needs;
  U256 modulus;
  std::vector<std::array<Extent, 2>> factors;  ///< For one product. The first pair is a square's.
  Extent paired_factor;                        ///< For two products.
  Extent to_halve;
  Extent to_store;

  friend std::ostream& operator<<(std::ostream& out, const FieldCase& c) { return out << c.name; }
};

FieldCase reduced_case(const char* name, const FieldProbe& probe, Features needs, U256 modulus) {
  constexpr Extent kReduced{{0, 1}, {0, 1}};
  return {name, &probe, needs, modulus, {{kReduced, kReduced}}, kReduced, kReduced, kReduced};
}

std::vector<FieldCase> field_cases() {
  std::vector cases{reduced_case("portable", kPortableProbe, 0, sm2::kP),
                    reduced_case("mod_n", kScalarProbe, 0, sm2::kN)};
#if defined(__x86_64__)
  cases.push_back(reduced_case("mulx", kMulxProbe, kAvx2, sm2::kP));
  cases.push_back(reduced_case("mixed", kMixedProbe, kAvx2, sm2::kP));

  const auto loose = [](double limbs) { return Extent{{-limbs, limbs}, {-32, 32}}; };
  cases.push_back({"avx2",
                   &kAvx2Probe,
                   kAvx2,
                   sm2::kP,
                   {{loose(1.843), loose(1.843)}, {loose(1), loose(3.4)}, {loose(3.4), loose(1)}},
                   loose(1.303),
                   {{0, 1}, {-32, 32}},
                   {{-3, 3}, {-15, 15}}});

  const auto up_to = [](double value) { return Extent{{0, 1}, {0, value}}; };
  FieldCase ifma{"ifma",
                 &kIfmaProbe,
                 kAvx512 | kIfma,
                 sm2::kP,
                 {{up_to(15.49), up_to(15.49)}, {up_to(16), up_to(15)}, {up_to(15), up_to(16)}},
                 up_to(16),
                 up_to(10),
                 up_to(16)};
  cases.push_back(ifma);
  ifma.name = "ifma_pair";
  ifma.probe = &kIfmaPairProbe;
  cases.push_back(ifma);
#endif
  return cases;
}

class Sm2Field : public testing::TestWithParam<FieldCase> {
 protected:
  void SetUp() override {
    if (!has_all(usable_features(), field.needs)) GTEST_SKIP() << "This CPU cannot run it.";
  }

  Integer value_of(const Limbs& limbs) const {
    Integer value;
    for (size_t i = probe.limb_count; i-- > 0;)
      value = value * (int64_t{1} << probe.limb_bits) + limbs[i];
    return value;
  }

  /// The least, the most, next to either, small, or anything. Styles 0 and 1 keep to the extremes.
  int64_t pick(int64_t least, int64_t most, size_t style) {
    const auto any = least + static_cast<int64_t>(seeded.below(most - least + 1));
    const std::array<int64_t, 7> choices{least, most, 0, any, least + 1, most - 1, 1};
    return choices[style < 2 ? style : seeded.below(style == 2 ? 2 : choices.size())];
  }

  Limbs limbs_within(const Extent& extent) {
    const size_t style = seeded.below(6);
    const size_t top = probe.limb_count - 1;
    const auto in_limbs = [&](double units) {
      return static_cast<int64_t>(std::ldexp(units, probe.limb_bits));
    };
    Limbs limbs{};
    for (size_t i = 0; i < top; ++i) {
      limbs[i] = pick(in_limbs(extent.limbs.low), in_limbs(extent.limbs.high) - 1, style);
    }
    const double modulus_at_top =
        std::ldexp(1 - 0x1p-32, 256 - static_cast<int>(top) * probe.limb_bits);
    limbs[top] = pick(static_cast<int64_t>(extent.value.low * modulus_at_top),
                      static_cast<int64_t>(extent.value.high * modulus_at_top) - 1, style);
    return limbs;
  }

  /// A multiple of the modulus, or next to one, in carried limbs.
  Limbs near_a_multiple(const Extent& extent) {
    const auto multiple =
        pick(static_cast<int64_t>(extent.value.low), static_cast<int64_t>(extent.value.high), 3);
    const int64_t offset = multiple == static_cast<int64_t>(extent.value.high)
                               ? -1 - static_cast<int64_t>(seeded.below(2))
                               : static_cast<int64_t>(seeded.below(2));
    Limbs limbs{};
    __int128_t carry = offset;
    for (size_t i = 0; i < probe.limb_count; ++i) {
      int64_t limb_of_modulus = 0;
      for (size_t bit = 0, at = i * probe.limb_bits;
           bit < static_cast<size_t>(probe.limb_bits) && at < 256; ++bit, ++at) {
        limb_of_modulus |= static_cast<int64_t>(field.modulus[at / 64] >> at % 64 & 1) << bit;
      }
      carry += __int128_t{multiple} * limb_of_modulus;
      limbs[i] = static_cast<int64_t>(i + 1 < probe.limb_count ? carry & (radix - 1) : carry);
      carry >>= probe.limb_bits;
    }
    return limbs;
  }

  Operand operand_within(const Extent& extent) {
    Operand operand{extent, {}};
    for (size_t lane = 0; lane < probe.lanes; ++lane) {
      const Limbs limbs = limbs_within(extent);
      const bool too_large = is_fully_reduced() && value_of(limbs) % modulus != value_of(limbs);
      operand.lanes[lane] = too_large || seeded.below(5) == 0 ? near_a_multiple(extent) : limbs;
    }
    return operand;
  }

  bool is_fully_reduced() const { return probe.limb_count * probe.limb_bits == 256; }

  bool is_carried(const Limbs& limbs) const {
    return std::all_of(limbs.begin(), limbs.begin() + probe.limb_count - 1,
                       [&](int64_t limb) { return limb >= 0 && limb < radix; });
  }

  Integer expected(Operation operation, const Integer& a, const Integer& b, const Integer& c,
                   const Integer& d) const {
    switch (operation) {
      case Operation::kSum:
        return a + b;
      case Operation::kDifference:
        return a - b;
      case Operation::kThreeHalves:
        return a * 3 * half;
      case Operation::kMul:
        return a * b * over_r;
      case Operation::kSqr:
        return a * a * over_r;
      case Operation::kMulSub:
        return a * b * over_r - c;
      case Operation::kSqrSub:
        return a * a * over_r - c;
      case Operation::kMulSubMul:
        return (a * b - c * d) * over_r;
      case Operation::kMulSubSqr:
        break;
    }
    return (a * b - c * c) * over_r;
  }

  void check(Operation operation, const Extent& a, const Extent& b) {
    const std::array extents{a, b, field.paired_factor, field.paired_factor};
    for (size_t done = 0; done < kTrials; done += probe.lanes) {
      std::array<Operand, 4> in{};
      for (size_t i = 0; i < in.size(); ++i) in[i] = operand_within(extents[i]);
      std::array<Limbs, 16> out{};
      probe.apply(operation, in.data(), out.data());
      for (size_t lane = 0; lane < probe.lanes; ++lane) {
        const auto at = [&](size_t i) { return value_of(in[i].lanes[lane]); };
        const Integer result = value_of(out[lane]);
        ASSERT_EQ(is_fully_reduced() ? result : result % modulus,
                  expected(operation, at(0), at(1), at(2), at(3)) % modulus)
            << at(0) << ", " << at(1) << ", " << at(2) << ", " << at(3);
        ASSERT_TRUE(operation < Operation::kMul || is_carried(out[lane]));
      }
    }
  }

  static constexpr size_t kTrials = 640;

  const FieldCase& field = GetParam();
  const FieldProbe& probe = *field.probe;
  const int64_t radix = int64_t{1} << probe.limb_bits;
  const Integer modulus = field.modulus;
  const Integer r = Integer::power_of_two(static_cast<int>(probe.limb_count) * probe.limb_bits);
  const Integer over_r = r.inverse_mod(modulus);
  const Integer half = Integer(2).inverse_mod(modulus);
  Seeded seeded{32918};
};
INSTANTIATE_TEST_SUITE_P(, Sm2Field, testing::ValuesIn(field_cases()),
                         testing::PrintToStringParamName());

TEST_P(Sm2Field, SumsAreExactAtTheBounds) {
  check(Operation::kSum, field.paired_factor, field.paired_factor);
  check(Operation::kDifference, field.paired_factor, field.paired_factor);
  check(Operation::kThreeHalves, field.to_halve, field.to_halve);
}

TEST_P(Sm2Field, ProductsAreExactAtTheBounds) {
  for (const auto& [left, right] : field.factors) {
    check(Operation::kMul, left, right);
    check(Operation::kMulSub, left, right);
  }
  const Extent root = field.factors[0][0];
  check(Operation::kSqr, root, root);
  check(Operation::kSqrSub, root, root);
  check(Operation::kMulSubMul, field.paired_factor, field.paired_factor);
  check(Operation::kMulSubSqr, field.paired_factor, field.paired_factor);
}

TEST_P(Sm2Field, StoringReducesFullyAndLoadingRestores) {
  const Integer to_stored = Integer::power_of_two(256) * over_r;
  for (size_t done = 0; done < kTrials; done += probe.lanes) {
    const Operand operand = operand_within(field.to_store);
    std::array<U256, 16> stored{};
    std::array<Limbs, 16> loaded{};
    probe.store(operand, stored.data());
    probe.load(stored.data(), loaded.data());
    for (size_t lane = 0; lane < probe.lanes; ++lane) {
      const Integer value = value_of(operand.lanes[lane]);
      ASSERT_EQ(Integer(stored[lane]), value * to_stored % modulus) << value;
      ASSERT_EQ(value_of(loaded[lane]) % modulus, value % modulus);
      ASSERT_TRUE(is_carried(loaded[lane]));
    }
  }
}

TEST_P(Sm2Field, AZeroInASharedInversionStaysZeroAndSparesTheRest) {
  const Integer r_squared = Integer::power_of_two(512);
  for (const size_t vectors : {1, 2, 5}) {
    const size_t count = vectors * probe.lanes;
    for (const size_t zero_every : {size_t{1}, size_t{3}, count - 1, count, size_t{100}}) {
      std::vector<U256> values(count);
      for (size_t i = 0; i < count; ++i) {
        if (zero_every == 0 || (i + 1) % zero_every != 0) values[i] = seeded.scalar().words();
      }
      std::vector<U256> inverses = values;
      probe.invert_all(inverses.data(), vectors);
      for (size_t i = 0; i < count; ++i) {
        const Integer value = values[i];
        EXPECT_EQ(Integer(inverses[i]),
                  value == 0 ? 0 : value.inverse_mod(modulus) * r_squared % modulus);
      }
    }
  }
}

#if defined(__x86_64__)
/// `MixedField` only passes its vector on.
std::vector<FieldCase> tamable_cases() {
  std::vector<FieldCase> cases = field_cases();
  std::erase_if(cases, [](const FieldCase& field) { return field.probe != &kAvx2Probe; });
  return cases;
}

class Sm2TamableField : public Sm2Field {};
INSTANTIATE_TEST_SUITE_P(, Sm2TamableField, testing::ValuesIn(tamable_cases()),
                         testing::PrintToStringParamName());

TEST_P(Sm2TamableField, TamingKeepsTheResidueAndMeetsItsBounds) {
  for (size_t done = 0; done < kTrials; done += probe.lanes) {
    const Operand operand = operand_within({{-1, 1}, {-32, 32}});
    std::array<Limbs, 16> out{};
    probe.tame(operand, out.data());
    for (size_t lane = 0; lane < probe.lanes; ++lane) {
      ASSERT_EQ(value_of(out[lane]) % modulus, value_of(operand.lanes[lane]) % modulus);
      const size_t top = probe.limb_count - 1;
      for (size_t i = 0; i < top; ++i) {
        ASSERT_LE(std::abs(out[lane][i] - operand.lanes[lane][i]), radix * 13 / 100);
      }
      ASSERT_EQ(out[lane][top] >> (256 - top * probe.limb_bits), 0);
    }
  }
}
#endif

#if defined(__x86_64__) && !defined(NDEBUG)
TEST(Sm2FieldDeathTest, ADebugBuildStopsAProductThatCouldOverflow) {
  if (!has_all(usable_features(), kAvx2)) GTEST_SKIP() << "This CPU has no AVX2.";
  std::array<Operand, 4> zeros{};
  zeros[0].extent = {{-2, 2}, {0, 1}};
  std::array<Limbs, 4> out{};
  EXPECT_DEATH(kAvx2Probe.apply(Operation::kSqr, zeros.data(), out.data()), "weight");
}
#endif

TEST(Sm2Inverse, MatchesBigIntegersModuloPAndN) {
  Seeded seeded(590);
  for (const U256& modulus : {sm2::kP, sm2::kN}) {
    EXPECT_EQ(sm2::modular_inverse({}, modulus), U256{});
    std::vector<Integer> values;
    for (int bit = 0; bit < 256; ++bit) {
      const Integer power = Integer::power_of_two(bit);
      values.insert(values.end(), {power, power + 1, modulus - power, power.inverse_mod(modulus)});
      for (int i = 0; i < 8; ++i) values.push_back(seeded.scalar());
    }
    for (const Integer& value : values) {
      ASSERT_EQ(Integer(sm2::modular_inverse(value.words(), modulus)), value.inverse_mod(modulus))
          << value;
    }
  }
}

}  // namespace
}  // namespace smgate::test
