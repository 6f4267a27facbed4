// The draws that the standard says to discard, forced through a scripted generator.

#include "base/encoding.h"
#include "tests/engine/sm2/fixture.h"
#include "tests/engine/sm2/scripted_random.h"

namespace smgate::test {
namespace {

using namespace engine;

class Sm2Nonces : public OnEveryPath {
 protected:
  /// Runs `work`, which must draw exactly these scalars.
  static void with_draws(const std::vector<Integer>& draws, const std::function<void()>& work) {
    Bytes script;
    for (const Integer& draw : draws) script += draw.bytes();
    const ScriptedRandom random([&](MutableByteView out) {
      ASSERT_LE(out.size(), script.size());
      std::copy_n(script.begin(), out.size(), out.begin());
      script.erase(0, out.size());
    });
    work();
    EXPECT_TRUE(script.empty());
  }

  Signature sign(const KeyPair& key, ByteView message, const std::vector<Integer>& draws) const {
    SignJob job{&key, message};
    with_draws(draws, [&] { engine.sign({&job, 1}); });
    EXPECT_EQ(job.outcome, Outcome::kOk);
    return job.signature;
  }

  static Integer from_text(std::string_view hex) { return Integer::from_bytes(*from_hex(hex)); }

  const Integer n = openssl::order();
  const Integer all_ones = Integer::power_of_two(256) - 1;
};
INSTANTIATE_TEST_SUITE_P(, Sm2Nonces, every_path(), path_name);

TEST_P(Sm2Nonces, TheStandardsNonceGivesTheStandardsSignature) {  // GB/T 32918.5, annex A.
  const KeyPair key = openssl::key_pair(
      from_text("3945208f7b2144b13f36e38ac6d39f95889393692860b51a42fb81ef4df7c5b8"));
  const Integer k = from_text("59276e27d506861a16680f3ad9c02dccef3cc1fa3cdbe4ce6d54b80deac1bc21");
  EXPECT_EQ(to_hex(sign(key, Bytes("message digest"), {k}).view()),
            "f5a03b0648d2c4630eeac513e1bb81a15944da3827d5b74143ac7eaceee720b3"
            "b1b6aa29df212fd8763182bc0d421ca1bb9038fd1f7f42d4840b69c485bbc1aa");
}

TEST_P(Sm2Nonces, AKeyOutOfRangeIsDrawnAgainAndNotReduced) {
  KeyPair key;
  with_draws({0, n - 1, n, all_ones, n - 2}, [&] { key = engine.generate_key(); });
  EXPECT_EQ(Integer::from_bytes(key.private_key.expose()), n - 2);
}

TEST_P(Sm2Nonces, ANonceOutOfRangeIsDrawnAgainAndNotReduced) {
  const KeyPair key = seeded.key_pair();
  const Bytes message = seeded.bytes(20);
  const Signature signature = sign(key, message, {0, n, all_ones, n - 1});
  EXPECT_EQ(signature, sign(key, message, {n - 1}));
  EXPECT_TRUE(openssl::verify(key.public_key, message, kDefaultUserId, signature));
}

TEST_P(Sm2Nonces, ANonceThatMakesSZeroIsDrawnAgain) {
  // r depends on the public key alone, so a private key can be chosen to make k = rd.
  KeyPair key = seeded.key_pair();
  const Integer k = seeded.scalar();
  const Integer r = Integer::from_bytes(sign(key, {}, {k}).view().first(32));
  key.private_key = PrivateKey::prefix_of((k * r.inverse_mod(n) % n).bytes());
  EXPECT_EQ(sign(key, {}, {k, 5}), sign(key, {}, {5}));
}

TEST_P(Sm2Nonces, OnlyTheJobWithAKeyStreamOfZerosIsEncryptedAgain) {
  const KeyPair key = openssl::key_pair(1);
  const auto first_key_byte = [&](int k) {
    return engine.digest(openssl::multiply_base(k).encoded().copy().substr(1) +
                         Bytes{0, 0, 0, 1})[0];
  };
  int unlucky = 1;
  while (first_key_byte(unlucky) != 0) ++unlucky;
  ASSERT_GT(unlucky, 4);

  const Bytes plaintext = "x";
  std::vector ciphertexts(3, dirty(1 + kSm2Overhead));
  std::vector<EncryptJob> jobs(3);
  for (size_t i = 0; i < 3; ++i) jobs[i] = {&key.public_key, plaintext, writable(ciphertexts[i])};
  with_draws({1, unlucky, 3, unlucky, 2}, [&] { engine.encrypt(jobs); });
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(jobs[i].outcome, Outcome::kOk);
    EXPECT_EQ(PublicKey::prefix_of(ciphertexts[i]), openssl::multiply_base(i + 1).encoded());
    EXPECT_EQ(openssl::decrypt(key, ciphertexts[i]), plaintext);
  }
}

}  // namespace
}  // namespace smgate::test
