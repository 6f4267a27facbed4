// Runs under Valgrind's memcheck, linked with the engine as it ships. Secrets and random numbers
// are marked undefined, so memcheck reports any branch or address that depends on them.

#include <gtest/gtest.h>
#include <valgrind/memcheck.h>

#include <fstream>
#include <iterator>
#include <set>

#include "engine/cpu/dispatch.h"
#include "engine/cpu/sm2/curve.h"
#include "tests/engine/paths.h"
#include "tests/engine/sm2/scripted_random.h"
#include "tests/engine/sm2/secret_work.h"

namespace smgate::test {

/// The linker puts this in the place of `engine::cpu::declassify`.
bool declassify(bool verdict) asm("__wrap__ZN6smgate6engine3cpu10declassifyEb");

bool declassify(bool verdict) {
  VALGRIND_MAKE_MEM_DEFINED(&verdict, sizeof verdict);
  return verdict;
}

namespace {

using namespace engine;

void mark_secret(ByteView bytes) { VALGRIND_MAKE_MEM_UNDEFINED(bytes.data(), bytes.size()); }

bool depends_on_a_secret(ByteView bytes) {
  std::vector<uint8_t> undefined_bits(bytes.size());
  EXPECT_EQ(VALGRIND_GET_VBITS(bytes.data(), undefined_bits.data(), bytes.size()), 1);
  return undefined_bits.back() != 0;
}

unsigned leaks_in(const std::function<void()>& work) {
  const ScriptedRandom secret_nonces(mark_secret);
  const auto before = VALGRIND_COUNT_ERRORS;
  work();
  return VALGRIND_COUNT_ERRORS - before;
}

void expect_no_leaks(SecretWork& work) {
  work.for_each_secret(mark_secret);
  for (const SecretWork::Operation& operation : work.operations()) {
    EXPECT_EQ(leaks_in(operation.run), 0) << operation.name;
    EXPECT_TRUE(depends_on_a_secret(operation.output())) << operation.name;
  }
  EXPECT_EQ(leaks_in([&] { EXPECT_TRUE(work.ended_as_expected()); }), 0);
}

class ConstantTime : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(RUNNING_ON_VALGRIND) << "Run this under valgrind."; }
};

// Valgrind presents a CPU of its own, and the tests below would pass on one with no vector paths.
// The kernel still describes the real one.
TEST_F(ConstantTime, ValgrindRunsEveryPathBelowAvx512ThatTheHostHas) {
  std::ifstream cpuinfo("/proc/cpuinfo");
  const std::set<std::string> flags(std::istream_iterator<std::string>(cpuinfo), {});
  const Isa widest = flags.contains("asimd")  ? Isa::kNeon
                     : flags.contains("avx2") ? Isa::kAvx2
                                              : Isa::kSse;
  EXPECT_EQ(supported_isas().back(), widest);
}

TEST_F(ConstantTime, NoBranchOrAddressDependsOnASecret) {
  on_every_path([](const Engine& engine) {
    for (const size_t batch_size : {1, 2, 3, 18}) {
      SCOPED_TRACE(batch_size);
      SecretWork work(engine, batch_size);
      work.choose_secrets();
      expect_no_leaks(work);
    }
  });
}

TEST_F(ConstantTime, NorWhenTheKeysHaveTables) {
  on_every_path([](const Engine& engine) {
    SecretWork work(engine, 5);
    work.choose_secrets();
    work.make_keys_frequent();
    expect_no_leaks(work);
  });
}

// `combine` is for public scalars, and goes straight to the table entries that it needs.
TEST_F(ConstantTime, APlantedLookupBySecretIndexIsCaught) {
  on_every_path([](const Engine& engine) {
    const cpu::sm2::Curve curve(cpu::features_of(engine.isa()), 0);
    const PublicKey key = engine.generate_key().public_key;
    std::vector<cpu::sm2::Multiplication> items(4,
                                                {curve.decode(key.data()).value(), {{3}}, {{5}}});
    EXPECT_EQ(leaks_in([&] { curve.combine(items); }), 0);
    VALGRIND_MAKE_MEM_UNDEFINED(&items[2].term.scalar, sizeof items[2].term.scalar);
    EXPECT_GT(leaks_in([&] { curve.combine(items); }), 0);
  });
}

TEST_F(ConstantTime, APlantedBranchOnAMacIsCaught) {
  on_every_path([](const Engine& engine) {
    const Bytes key = "key";
    mark_secret(key);
    const Mac mac = engine.mac(key, {});
    const Mac guess;
    EXPECT_GT(leaks_in([&] { EXPECT_FALSE(mac.expose() == guess.expose()); }), 0);
  });
}

}  // namespace
}  // namespace smgate::test
