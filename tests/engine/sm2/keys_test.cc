#include <set>

#include "base/encoding.h"
#include "tests/engine/sm2/fixture.h"

namespace smgate::test {
namespace {

using namespace engine;

class Sm2Keys : public OnEveryPath {};
INSTANTIATE_TEST_SUITE_P(, Sm2Keys, every_path(), path_name);

TEST_P(Sm2Keys, GeneratedKeysAreDistinctAndMatchOpenSsl) {
  std::set<PublicKey> seen;
  for (const size_t size : kBatchSizes) {
    std::vector<KeyPair> keys(size);
    engine.generate_keys(keys);
    for (const KeyPair& key : keys) {
      const Integer d = Integer::from_bytes(key.private_key.expose());
      EXPECT_EQ(key.public_key, openssl::multiply_base(d).encoded());
      EXPECT_TRUE(seen.insert(key.public_key).second);
    }
  }
}

TEST_P(Sm2Keys, PublicKeysAreDerivedFromOneToNMinusTwoOnly) {
  const Integer n = openssl::order();
  const std::vector<std::pair<Integer, bool>> cases{{1, true},
                                                    {0, false},
                                                    {2, true},
                                                    {n - 1, false},
                                                    {n - 2, true},
                                                    {n, false},
                                                    {n - 3, true},
                                                    {Integer::power_of_two(256) - 1, false},
                                                    {seeded.scalar(), true}};
  std::vector<PrivateKey> keys(cases.size());
  std::vector<PublicKeyJob> jobs;
  for (size_t i = 0; i < cases.size(); ++i) {
    keys[i] = PrivateKey::prefix_of(cases[i].first.bytes());
    jobs.push_back({&keys[i], PublicKey::prefix_of(dirty(PublicKey::kSize))});
  }
  engine.derive_public_keys(jobs);
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [d, valid] = cases[i];
    EXPECT_EQ(jobs[i].outcome, valid ? Outcome::kOk : Outcome::kBadPrivateKey) << d;
    EXPECT_EQ(jobs[i].public_key, valid ? openssl::multiply_base(d).encoded() : PublicKey{}) << d;
  }
}

TEST_P(Sm2Keys, ChangingAnyByteTakesAKeyOffTheCurve) {
  const PublicKey key = seeded.key_pair().public_key;
  EXPECT_TRUE(engine.is_on_curve(key));
  for (size_t i = 0; i < key.size(); ++i) {
    PublicKey changed = key;
    changed[i] ^= 2;
    EXPECT_FALSE(engine.is_on_curve(changed)) << i;
  }
  EXPECT_FALSE(engine.is_on_curve(CurvePoint{}.encoded()));
}

TEST_P(Sm2Keys, CoordinatesMustBeBelowP) {
  const Integer p = openssl::prime();
  const CurvePoint small_x = openssl::point_at(0).value();
  EXPECT_TRUE(engine.is_on_curve(small_x.encoded()));
  EXPECT_FALSE(engine.is_on_curve(CurvePoint{p, small_x.y}.encoded()));

  const Integer x = Integer::from_bytes(
      from_hex("9c17043effe1a805a74a9a5e70b9d659705d3242094a566dc016f49311178d1f").value());
  EXPECT_TRUE(engine.is_on_curve(CurvePoint{x, 1}.encoded()));
  EXPECT_FALSE(engine.is_on_curve(CurvePoint{x, p + 1}.encoded()));
}

}  // namespace
}  // namespace smgate::test
