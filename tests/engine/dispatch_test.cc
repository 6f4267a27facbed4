#include "engine/cpu/dispatch.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "engine/cpu/sm2/curve.h"
#include "tests/support/results.h"

namespace smgate::engine {
namespace {

using namespace cpu;
using test::failed_with;
using test::must;

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
class IsaVariable : public testing::Test {
 protected:
  IsaVariable() {
    if (const char* value = std::getenv("SMGATE_ISA")) before_ = value;
  }
  ~IsaVariable() override { set(before_); }

  static void set(std::string_view value) { setenv("SMGATE_ISA", std::string(value).c_str(), 1); }

 private:
  std::string before_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(IsaVariable, ChoosesThePathUnlessTheOptionsDo) {
  for (const Isa isa : supported_isas()) {
    set(name_of(isa));
    EXPECT_EQ(must(Engine::create()).isa(), isa);
    EXPECT_EQ(must(Engine::create({.isa = Isa::kPortable})).isa(), Isa::kPortable);
  }
}

TEST_F(IsaVariable, LeavesTheFastestPathWhenEmpty) {
  set("");
  EXPECT_EQ(must(Engine::create()).isa(), supported_isas().back());
}

TEST_F(IsaVariable, IsRefusedWithTheChoicesWhenItNamesNothing) {
  const HiddenFeatures hidden(~Features{0});
  set("avx3");
  const Result<Engine> engine = Engine::create();
  ASSERT_TRUE(failed_with(engine, kIsaUnavailable));
  EXPECT_EQ(engine.error().message,
            "SMGATE_ISA is \"avx3\", which is not a code path. Choose one of portable, or leave it "
            "unset.");
}

TEST_F(IsaVariable, IsRefusedWhenTheCpuLacksThePath) {
  const HiddenFeatures hidden(kAvx512);
  set("avx512");
  const Result<Engine> engine = Engine::create();
  ASSERT_TRUE(failed_with(engine, kIsaUnavailable));
  EXPECT_TRUE(
      engine.error().message.starts_with("SMGATE_ISA is \"avx512\", which this machine cannot"));
}

#if defined(__x86_64__)

TEST(Dispatch, DetectsWhatLinuxDetects) {
  std::ifstream cpuinfo("/proc/cpuinfo");
  std::string line;
  while (std::getline(cpuinfo, line) && !line.starts_with("flags")) continue;
  std::istringstream words(line);
  const std::set<std::string> flags{std::istream_iterator<std::string>(words), {}};
  const auto expect = [&](Features feature, const std::set<std::string>& names) {
    EXPECT_EQ(has_all(usable_features(), feature), std::ranges::includes(flags, names))
        << *names.begin();
  };
  expect(kSse, {"ssse3", "sse4_1"});
  expect(kAes, {"aes", "pclmulqdq"});
  expect(kAvx2, {"avx2", "bmi1", "bmi2"});
  expect(kVaes, {"avx2", "vaes", "vpclmulqdq"});
  expect(kGfni, {"avx2", "gfni"});
  expect(kAvx512, {"avx512f", "avx512bw", "avx512dq", "avx512vl"});
  expect(kIfma, {"avx512ifma"});
}

TEST(Dispatch, GivesEachPrimitiveTheBestKernelOfItsCpu) {
  constexpr Features kHaswell = kSse | kAes | kAvx2 | kWholeVectors;
  const struct {
    const char* cpu;
    Features features;
    const char* sm3;
    const char* sm4;
  } cases[] = {
      {"any x86-64", 0, "portable", "portable"},
      {"Nehalem", kSse, "sse", "portable"},
      {"Westmere", kSse | kAes, "sse", "sse+aes"},
      {"a guest with no AES-NI", (kHaswell | kVaes | kGfni) & ~kAes, "avx2", "portable"},
      {"Haswell", kHaswell, "avx2", "avx2+aes"},
      {"Zen 1", kHaswell & ~kWholeVectors, "avx2 in halves", "avx2+aes"},
      {"Skylake-SP", kHaswell | kAvx512, "avx512", "avx2+aes"},
      {"Zen 3", kHaswell | kVaes, "avx2", "avx2+vaes"},
      {"Alder Lake", kHaswell | kVaes | kGfni, "avx2", "avx2+gfni"},
      {"Ice Lake", kHaswell | kVaes | kGfni | kAvx512 | kIfma, "avx512", "avx512+gfni"},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(hash_kernels_for(each.features).name, each.sm3) << each.cpu;
    EXPECT_STREQ(sm4_core_for(each.features).name, each.sm4) << each.cpu;
  }
}

TEST(Dispatch, AddsLanesInWordsOnlyWhereVectorsRunInHalves) {
  if (!has_all(usable_features(), kAvx2)) GTEST_SKIP() << "This CPU has no AVX2.";
  const HiddenFeatures whole(0, kWholeVectors);
  EXPECT_EQ(sm2::Curve(features_of(Isa::kAvx2), 0).lanes(), 4U);
  const HiddenFeatures halves(kWholeVectors);
  EXPECT_EQ(sm2::Curve(features_of(Isa::kAvx2), 0).lanes(), 7U);
}

TEST(Dispatch, KeepsEachFamilyToItsOwnInstructions) {
  EXPECT_EQ(features_of(Isa::kPortable), 0U);
  EXPECT_EQ(features_of(Isa::kSse) & ~(kSse | kAes), 0U);
  EXPECT_EQ(features_of(Isa::kAvx2) & (kAvx512 | kIfma), 0U);
}

#endif

}  // namespace
}  // namespace smgate::engine
