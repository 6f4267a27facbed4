#include <set>

#include "tests/engine/sm2/fixture.h"

namespace smgate::test {
namespace {

using namespace engine;

struct Letter {
  KeyPair key;
  Bytes plaintext;
  Bytes ciphertext;
  Outcome outcome = Outcome::kNotRun;
};

class Sm2Cipher : public OnEveryPath {
 protected:
  /// Each has its own key and length, and OpenSSL's ciphertext.
  std::vector<Letter> messages(size_t count) {
    std::vector<Letter> result(count);
    for (Letter& m : result) {
      m.key = seeded.key_pair();
      m.plaintext = seeded.bytes(1 + seeded.below(seeded.below(4) == 0 ? 3000 : 100));
      m.ciphertext = openssl::encrypt(m.key.public_key, m.plaintext);
    }
    return result;
  }

  std::vector<Letter> encrypted(std::vector<Letter> batch) const {
    std::vector<EncryptJob> jobs;
    for (Letter& m : batch) {
      m.ciphertext = dirty(m.ciphertext.size());
      jobs.push_back({&m.key.public_key, m.plaintext, writable(m.ciphertext)});
    }
    engine.encrypt(jobs);
    for (size_t i = 0; i < jobs.size(); ++i) batch[i].outcome = jobs[i].outcome;
    return batch;
  }

  std::vector<Letter> decrypted(std::vector<Letter> batch) const {
    std::vector<DecryptJob> jobs;
    for (Letter& m : batch) {
      m.plaintext = dirty(m.plaintext.size());
      jobs.push_back({&m.key.private_key, m.ciphertext, writable(m.plaintext)});
    }
    engine.decrypt(jobs);
    for (size_t i = 0; i < jobs.size(); ++i) batch[i].outcome = jobs[i].outcome;
    return batch;
  }

  void expect_to_decrypt(const std::vector<Letter>& batch) const {
    const std::vector<Letter> results = decrypted(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      EXPECT_EQ(results[i].outcome, Outcome::kOk) << i << " of " << batch.size();
      EXPECT_EQ(results[i].plaintext, batch[i].plaintext) << i << " of " << batch.size();
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Sm2Cipher, every_path(), path_name);

TEST_P(Sm2Cipher, DecryptsWhatOpenSslEncrypts) {
  for (const size_t size : kBatchSizes) expect_to_decrypt(messages(size));
}

TEST_P(Sm2Cipher, EncryptsWhatOpenSslDecrypts) {
  for (const size_t size : kBatchSizes) {
    for (const Letter& m : encrypted(messages(size))) {
      EXPECT_EQ(m.outcome, Outcome::kOk);
      EXPECT_EQ(openssl::decrypt(m.key, m.ciphertext), m.plaintext) << "in a batch of " << size;
    }
  }
}

TEST_P(Sm2Cipher, DecryptsWithTheSmallestAndLargestKeys) {
  std::vector<Letter> batch;
  for (const Integer& d : {Integer(1), Integer(2), openssl::order() - 2, openssl::order() - 1}) {
    const KeyPair key = openssl::key_pair(d);
    const Bytes plaintext = seeded.bytes(40);
    batch.push_back({key, plaintext, openssl::encrypt(key.public_key, plaintext)});
  }
  expect_to_decrypt(batch);
}

TEST_P(Sm2Cipher, ABadCiphertextFailsAloneAndYieldsZeros) {
  const std::vector<Fault<Letter>> faults{
      {"prefix", Outcome::kRejected, [](Letter& m) { m.ciphertext[0] = 6; }},
      {"off the curve", Outcome::kRejected, [](Letter& m) { m.ciphertext[64] ^= 1; }},
      {"zeros", Outcome::kRejected, [](Letter& m) { m.ciphertext.replace(1, 64, 64, '\0'); }},
      {"start of C3", Outcome::kRejected, [](Letter& m) { m.ciphertext[65] ^= 1; }},
      {"end of C3", Outcome::kRejected, [](Letter& m) { m.ciphertext[96] ^= 1; }},
      {"C2", Outcome::kRejected, [](Letter& m) { m.ciphertext.back() ^= 1; }},
      {"other key", Outcome::kRejected, [](Letter& m) { m.key = openssl::key_pair(7); }},
      {"d = 0", Outcome::kBadPrivateKey, [](Letter& m) { m.key.private_key = {}; }},
      {"d = n", Outcome::kBadPrivateKey,
       [](Letter& m) { m.key = openssl::key_pair(openssl::order()); }},
      {"long output", Outcome::kBadLength, [](Letter& m) { m.plaintext += 'x'; }},
      {"short output", Outcome::kBadLength, [](Letter& m) { m.ciphertext += 'x'; }},
      {"no input", Outcome::kBadLength, [](Letter& m) { m.ciphertext.clear(); }}};
  const std::vector<Letter> good = messages(18);
  for (const auto& fault : faults) {
    SCOPED_TRACE(fault.name);
    std::vector<Letter> batch = good;
    const size_t bad = seeded.below(batch.size());
    fault.apply(batch[bad]);
    batch = decrypted(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      EXPECT_EQ(batch[i].outcome, i == bad ? fault.outcome : Outcome::kOk);
      EXPECT_TRUE(i == bad ? is_all_zero(batch[i].plaintext)
                           : batch[i].plaintext == good[i].plaintext);
    }
  }
}

TEST_P(Sm2Cipher, ABadEncryptionFailsAloneAndYieldsZeros) {
  const std::vector<Fault<Letter>> faults{
      {"prefix", Outcome::kBadPublicKey, [](Letter& m) { m.key.public_key[0] = 2; }},
      {"off the curve", Outcome::kBadPublicKey, [](Letter& m) { m.key.public_key[9] ^= 1; }},
      {"wrong size", Outcome::kBadLength, [](Letter& m) { m.ciphertext.pop_back(); }},
      {"empty", Outcome::kBadLength, [](Letter& m) {
         m.plaintext.clear();
         m.ciphertext.resize(kSm2Overhead);
       }}};
  const std::vector<Letter> good = messages(18);
  for (const auto& fault : faults) {
    SCOPED_TRACE(fault.name);
    std::vector<Letter> batch = good;
    const auto bad = static_cast<ptrdiff_t>(seeded.below(batch.size()));
    fault.apply(batch[bad]);
    batch = encrypted(batch);
    EXPECT_EQ(batch[bad].outcome, fault.outcome);
    EXPECT_TRUE(is_all_zero(batch[bad].ciphertext));
    batch.erase(batch.begin() + bad);
    expect_to_decrypt(batch);
  }
}

TEST_P(Sm2Cipher, ALargeBatchForOneKeyNeverRepeatsANonce) {
  const std::vector<Letter> batch = encrypted(std::vector(300, messages(1)[0]));
  std::set<Bytes> c1s;
  for (const Letter& m : batch) c1s.insert(m.ciphertext.substr(0, PublicKey::kSize));
  EXPECT_EQ(c1s.size(), batch.size());
  expect_to_decrypt(batch);
}

}  // namespace
}  // namespace smgate::test
