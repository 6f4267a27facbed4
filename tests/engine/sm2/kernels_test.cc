// Each set of curve kernels against OpenSSL, on the cases that random scalars never reach.

#include "engine/cpu/sm2/kernels.h"

#include <numeric>

#include "engine/cpu/features.h"
#include "engine/cpu/sm2/multiply.h"
#include "tests/engine/sm2/fixture.h"

namespace smgate::test {
namespace {

using namespace engine::cpu;
using namespace engine::cpu::sm2;

struct KernelCase {
  const char* name;
  const LaneKernels* kernels;
  const ScalarKernels* scalar;
  Features needs;

  friend std::ostream& operator<<(std::ostream& out, const KernelCase& c) { return out << c.name; }
};

std::vector<KernelCase> kernel_cases() {
  return {
      {"portable", &kPortableKernels, &kPortableKernels, 0},
#if defined(__x86_64__)
      {"mulx", &kMulxKernels, &kMulxKernels, kAvx2},
      {"avx2", &kAvx2Kernels, &kMulxKernels, kAvx2},
      {"mixed", &kMixedKernels, &kMulxKernels, kAvx2},
      {"ifma", &kIfmaKernels, &kMulxKernels, kAvx512 | kIfma},
      {"ifma_pair", &kIfmaPairKernels, &kMulxKernels, kAvx512 | kIfma},
#endif
  };
}

/// The multiple of a point that a row's entry stands for in a pass.
Integer value_of(Shape shape, size_t row, size_t pass, size_t index) {
  const size_t spacing = shape.is_comb() ? shape.passes : 1;
  const size_t lowest = row * shape.window * spacing + pass * shape.doublings;
  Integer value = 0;
  for (size_t bit = 0; bit < shape.width(row); ++bit) {
    const bool is_plus = bit + 1 == shape.width(row) || (index >> bit & 1) != 0;
    const Integer power = Integer::power_of_two(static_cast<int>(lowest + bit * spacing));
    value = is_plus ? value + power : value - power;
  }
  return value;
}

/// The multiples of a point that the last pass adds on the way to k times it, row by row.
std::vector<Integer> last_addends_of(const Integer& k, Shape shape) {
  const Digits digits(k.words(), shape);
  std::vector<Integer> addends;
  for (size_t row = 0; row < shape.rows; ++row) {
    const Digits::Digit digit = digits[{shape, row, 0}];
    addends.push_back(value_of(shape, row, 0, digit.index) * (digit.negative != 0 ? -1 : 1));
  }
  return addends;
}

Integer sum_of(std::span<const Integer> all, size_t first, size_t most) {
  const std::span some = all.subspan(first, std::min(most, all.size() - first));
  return std::accumulate(some.begin(), some.end(), Integer(0));
}

/// Private keys for which two sums that `PairwiseSums` adds on its way to kP + sG are the same
/// point, or opposite ones: at each level of pairs, and at each addition that follows.
std::vector<Integer> keys_that_make_sums_meet(const Integer& k, Shape shape, const Integer& s,
                                              Shape base_shape) {
  const Integer n = openssl::order();
  // The last pass's addends, as multiples of P and of G.
  std::vector<Integer> in_g = last_addends_of(s, base_shape);
  in_g.insert(in_g.begin(), shape.rows, 0);
  std::vector<Integer> in_p = last_addends_of(k, shape);
  in_p.resize(in_g.size());

  std::vector<Integer> keys;
  for (const int sign : {1, -1}) {
    for (size_t gap = 1; gap <= 8; gap *= 2) {
      const size_t first = shape.rows / (2 * gap) * (2 * gap);
      const auto excess = [&](const std::vector<Integer>& all) {
        return sum_of(all, first, gap) - sign * sum_of(all, first + gap, gap);
      };
      keys.push_back((0 - excess(in_g)) * (excess(in_p) % n).inverse_mod(n) % n);
    }
    for (size_t first = 16; first < in_g.size(); first += 16) {
      const Integer excess = sum_of(in_g, 0, first) - sign * sum_of(in_g, first, 16);
      keys.push_back((0 - excess) * k.inverse_mod(n) % n);
    }
  }
  return keys;
}

class Sm2Kernels : public testing::TestWithParam<KernelCase> {
 protected:
  void SetUp() override {
    if (!has_all(usable_features(), GetParam().needs)) GTEST_SKIP() << "This CPU cannot run it.";
  }

  static Blank blank_for(const CurvePoint& p, std::vector<TableEntry>& table) {
    Blank blank{.entries = table.data()};
    EXPECT_TRUE(GetParam().scalar->make_point(p.x.words(), p.y.words(), blank.point));
    return blank;
  }

  static std::vector<TableEntry> table_of(const CurvePoint& p, Shape shape) {
    std::vector<TableEntry> table(shape.size());
    const Blank blank = blank_for(p, table);
    if (shape.is_comb()) {
      GetParam().kernels->fill_combs({&blank, 1}, shape);
    } else {
      GetParam().kernels->fill_rows({&blank, 1}, shape.row_size());
    }
    return table;
  }

  static std::vector<Multiplication*> pointers_to(std::vector<Multiplication>& items) {
    std::vector<Multiplication*> pointers(items.size());
    for (size_t i = 0; i < items.size(); ++i) pointers[i] = &items[i];
    return pointers;
  }

  static CurvePoint result_of(const Multiplication& item) { return {item.x, item.y}; }

  const LaneKernels& kernels = *GetParam().kernels;
  const Integer n = openssl::order();
  Seeded seeded{256};
  const Integer d = seeded.scalar();
  const CurvePoint point = openssl::multiply_base(d);
};
INSTANTIATE_TEST_SUITE_P(, Sm2Kernels, testing::ValuesIn(kernel_cases()),
                         testing::PrintToStringParamName());

// The last addition meets its own addend where the scalar is n plus twice its lowest digit. With a
// window of five bits that is n - 6, and so also 6.
TEST_P(Sm2Kernels, MultipliesByTheScalarsAtEachEndOfTheRange) {
  std::vector<Integer> scalars;
  for (int k = 1; k <= 66; ++k) scalars.insert(scalars.end(), {k, n - k});
  for (const int bit : {64, 128, 252, 255}) {
    const Integer power = Integer::power_of_two(bit);
    scalars.insert(scalars.end(), {power - 1, power, power + 1});
  }
  std::vector<CurvePoint> expected;
  expected.reserve(scalars.size());
  for (const Integer& k : scalars) expected.push_back(openssl::multiply_base(k * d));

  for (const Shape shape : {kFreshShape, kKeyShape, kBaseShape, kWideBaseShape}) {
    const std::vector<TableEntry> table = table_of(point, shape);
    std::vector<Multiplication> items(scalars.size());
    for (size_t i = 0; i < items.size(); ++i) items[i].term = {scalars[i].words(), table.data()};
    kernels.multiply(pointers_to(items), shape);
    for (size_t i = 0; i < items.size(); ++i) {
      EXPECT_EQ(result_of(items[i]), expected[i])
          << scalars[i] << " by windows of " << shape.window << " in " << shape.passes << " passes";
    }
  }
}

TEST_P(Sm2Kernels, CombinesEqualAndOppositePointsAmongOthers) {
  std::vector<std::pair<Integer, Integer>> scalars;  // k and s, for kP + sG.
  for (const Integer& k : {Integer(1), Integer(2), n - 6, n - 2, n - 1, seeded.scalar()}) {
    scalars.emplace_back(k, k * d % n);
    scalars.emplace_back(k, seeded.scalar());
    scalars.emplace_back(seeded.scalar(), k);
    scalars.emplace_back(k, (n - k) * d % n);
  }
  scalars.emplace_back(1, n - d);  // Infinity also fills the spare lanes.

  const std::vector<TableEntry> base = table_of(openssl::multiply_base(1), kBaseShape);
  for (const Shape shape : {kFreshShape, kKeyShape}) {
    const std::vector<TableEntry> table = table_of(point, shape);
    std::vector<Multiplication> items(scalars.size());
    for (size_t i = 0; i < items.size(); ++i) {
      items[i].term = {scalars[i].first.words(), table.data()};
      items[i].base_term = {scalars[i].second.words(), base.data()};
    }
    kernels.combine(pointers_to(items), shape, kBaseShape);
    for (size_t i = 0; i < items.size(); ++i) {
      const auto& [k, s] = scalars[i];
      EXPECT_EQ(result_of(items[i]), openssl::multiply_base(k * d + s)) << i;
    }
  }
}

TEST_P(Sm2Kernels, CombinesPartialSumsThatMeetAndSparesTheirNeighbours) {
  const Integer k = seeded.scalar();
  const Integer s = seeded.scalar();
  const CurvePoint usual_result = openssl::multiply_base(k * d + s);
  for (const auto& [shape, base_shape] : {std::pair{kKeyShape, kWideBaseShape},
                                          {kKeyShape, kBaseShape},
                                          {kFreshShape, kWideBaseShape},
                                          {kFreshShape, kBaseShape}}) {
    const std::vector<TableEntry> base = table_of(openssl::multiply_base(1), base_shape);
    const std::vector<TableEntry> usual = table_of(point, shape);
    for (const Integer& key : keys_that_make_sums_meet(k, shape, s, base_shape)) {
      const std::vector<TableEntry> chosen = table_of(openssl::multiply_base(key), shape);
      std::vector<Multiplication> items(5 * kernels.lanes, {.term = {k.words(), usual.data()},
                                                            .base_term = {s.words(), base.data()}});
      const size_t place = seeded.below(items.size());
      items[place].term.table = chosen.data();
      kernels.combine(pointers_to(items), shape, base_shape);
      for (size_t i = 0; i < items.size(); ++i) {
        EXPECT_EQ(result_of(items[i]),
                  i == place ? openssl::multiply_base(k * key + s) : usual_result)
            << "item " << i << " beside the key " << key;
      }
    }
  }
}

TEST_P(Sm2Kernels, APointWithAZeroCoordinateIsNotMistakenForInfinity) {
  const CurvePoint p = openssl::point_at(0).value();
  const std::vector<TableEntry> table = table_of(p, kFreshShape);
  std::vector<Multiplication> items(2);
  items[0].term = {{1}, table.data()};
  items[1].term = {(n - 1).words(), table.data()};
  kernels.multiply(pointers_to(items), kFreshShape);
  EXPECT_EQ(result_of(items[0]), p);
  EXPECT_EQ(result_of(items[1]), (CurvePoint{0, openssl::prime() - p.y}));
}

TEST_P(Sm2Kernels, CombsHoldEverySumOfTheirTeethInTheFormThatAllKernelsShare) {
  const Integer r = Integer::power_of_two(256);
  const std::vector<TableEntry> table = table_of(point, kKeyShape);
  for (size_t i = 0; i < table.size(); ++i) {
    const size_t row_size = kKeyShape.row_size();
    const CurvePoint expected =
        openssl::multiply_base(value_of(kKeyShape, i / row_size, 0, i % row_size) * d);
    EXPECT_EQ(Integer(table[i].x), expected.x * r % kP) << i;
    EXPECT_EQ(Integer(table[i].y), expected.y * r % kP) << i;
  }
}

TEST_P(Sm2Kernels, CombsThatAreFilledTogetherAreEachTheirOwnPoints) {
  std::vector tables(kernels.lanes + 2, std::vector<TableEntry>(kKeyShape.size()));
  std::vector<Blank> blanks(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    blanks[i] = blank_for(openssl::multiply_base(seeded.scalar()), tables[i]);
  }
  kernels.fill_combs(blanks, kKeyShape);
  for (size_t i = 0; i < tables.size(); ++i) {
    std::vector<TableEntry> alone(kKeyShape.size());
    const Blank blank{blanks[i].point, alone.data()};
    kPortableKernels.fill_combs({&blank, 1}, kKeyShape);
    EXPECT_TRUE(tables[i] == alone) << i;
  }
}

}  // namespace
}  // namespace smgate::test
