// Runs under Valgrind's memcheck, linked with the engine as it ships. Secrets and random numbers
// are marked undefined, so memcheck reports any branch or address that depends on them.

#include <gtest/gtest.h>
#include <valgrind/memcheck.h>

#include "engine/cpu/dispatch.h"
#include "engine/cpu/sm2/curve.h"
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
  const unsigned before = VALGRIND_COUNT_ERRORS;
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

class ConstantTime : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override { ASSERT_TRUE(RUNNING_ON_VALGRIND) << "Run this under valgrind."; }
};
INSTANTIATE_TEST_SUITE_P(, ConstantTime, testing::ValuesIn(every_variant()),
                         testing::PrintToStringParamName());

TEST_P(ConstantTime, NoBranchOrAddressDependsOnASecret) {
  for (const size_t batch_size : {1, 2, 3, 19}) {
    SCOPED_TRACE(batch_size);
    SecretWork work(GetParam().create(), batch_size);
    work.choose_secrets();
    expect_no_leaks(work);
  }
}

TEST_P(ConstantTime, NorWhenTheKeysHaveTables) {
  SecretWork work(GetParam().create(), 5);
  work.choose_secrets();
  work.make_keys_frequent();
  expect_no_leaks(work);
}

// `combine` is for public scalars, and goes straight to the table entries that it needs.
TEST_P(ConstantTime, APlantedLookupBySecretIndexIsCaught) {
  const cpu::sm2::Curve curve(cpu::features_of(GetParam().isa), 0);
  const PublicKey key = GetParam().create().generate_key().public_key;
  std::vector<cpu::sm2::Multiplication> items(4, {curve.decode(key.data()).value(), {{3}}, {{5}}});
  EXPECT_EQ(leaks_in([&] { curve.combine(items); }), 0);
  VALGRIND_MAKE_MEM_UNDEFINED(&items[2].term.scalar, sizeof items[2].term.scalar);
  EXPECT_GT(leaks_in([&] { curve.combine(items); }), 0);
}

TEST_P(ConstantTime, APlantedBranchOnAMacIsCaught) {
  const Bytes key = "key";
  mark_secret(key);
  const Mac mac = GetParam().create().mac(key, {});
  const Mac guess;
  EXPECT_GT(leaks_in([&] { EXPECT_FALSE(mac.expose() == guess.expose()); }), 0);
}

}  // namespace
}  // namespace smgate::test
