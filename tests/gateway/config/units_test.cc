#include "gateway/config/units.h"

#include <gtest/gtest.h>

namespace smgate::gateway {
namespace {

/// The value, or the reason.
std::string parsed(std::string_view text, Units units, uint64_t most = UINT64_MAX) {
  const Result<uint64_t> value = parse_quantity(text, units, most);
  return value ? std::to_string(*value) : value.error().reason;
}

TEST(Quantities, AreMultipliedOutWithOrWithoutASpace) {
  EXPECT_EQ(parsed("4096", kByteUnits), "4096");
  EXPECT_EQ(parsed("7B", kByteUnits), "7");
  EXPECT_EQ(parsed("3 MiB", kByteUnits), "3145728");
  EXPECT_EQ(parsed("2TiB", kByteUnits), "2199023255552");
  EXPECT_EQ(parsed("2 d", kTimeUnits), "172800");
}

TEST(Quantities, ATimeNeedsItsUnitUnlessItIsZero) {
  EXPECT_EQ(parsed("90", kTimeUnits), "BAD_REQUEST");
  EXPECT_EQ(parsed("0", kTimeUnits), "0");
}

TEST(Quantities, AnythingElseIsRefused) {
  for (const char* text : {"", "MiB", "-1", "+1", "1.5MiB", "1 MB", "1  MiB", " 1", "1 ", "1s"}) {
    EXPECT_EQ(parsed(text, kByteUnits), "BAD_REQUEST") << text;
  }
  EXPECT_EQ(parsed("1KiB", kNoUnits), "BAD_REQUEST");
}

TEST(Quantities, NeitherWrapAroundNorPassTheLimit) {
  EXPECT_EQ(parsed("18446744073709551615", kByteUnits), "18446744073709551615");
  EXPECT_EQ(parsed("18446744073709551616", kByteUnits), "TOO_LARGE");
  EXPECT_EQ(parsed("16777216 TiB", kByteUnits), "TOO_LARGE");
  EXPECT_EQ(parsed("2m", kTimeUnits, 120), "120");
  EXPECT_EQ(parsed("2m", kTimeUnits, 119), "TOO_LARGE");
}

TEST(Quantities, AreSpeltInTheLargestUnitThatDividesThem) {
  EXPECT_EQ(spell_quantity(0, kByteUnits), "0");
  EXPECT_EQ(spell_quantity(1000, kByteUnits), "1000");
  EXPECT_EQ(spell_quantity(1536 * kKiB, kByteUnits), "1536 KiB");
  EXPECT_EQ(spell_quantity(kTiB, kByteUnits, ""), "1TiB");
  EXPECT_EQ(spell_quantity(90, kTimeUnits), "90 s");
  EXPECT_EQ(spell_quantity(7200, kTimeUnits), "2 h");
  EXPECT_EQ(spell_as_toml(7200, kTimeUnits), R"("2 h")");
  EXPECT_EQ(spell_as_toml(1000, kByteUnits), "1000");
}

}  // namespace
}  // namespace smgate::gateway
