#include <set>
#include <thread>

#include "engine/cpu/sm2/curve.h"
#include "tests/engine/sm2/fixture.h"

namespace smgate::test {
namespace {

using namespace engine;

struct Message {
  KeyPair key;
  Bytes text;
  Bytes user_id;
  Signature signature{};
  Outcome outcome = Outcome::kNotRun;

  bool passes_openssl() const { return openssl::verify(key.public_key, text, user_id, signature); }
  Integer r() const { return Integer::from_bytes(signature.view().first(32)); }
  Integer s() const { return Integer::from_bytes(signature.view().last(32)); }
  void set(const Integer& new_r, const Integer& new_s) {
    signature = Signature::prefix_of(new_r.bytes() + new_s.bytes());
  }
};

class Sm2Signature : public OnEveryPath {
 protected:
  /// Each has its own key, ID and length, and OpenSSL's signature.
  std::vector<Message> messages(size_t count) {
    std::vector<Message> result(count);
    for (Message& m : result) {
      m.key = seeded.key_pair();
      m.text = seeded.bytes(seeded.below(seeded.below(4) == 0 ? 3000 : 100));
      m.user_id = seeded.below(2) == 0 ? Bytes(kDefaultUserId) : seeded.bytes(seeded.below(80));
      m.signature = openssl::sign(m.key, m.text, m.user_id);
    }
    return result;
  }

  std::vector<Message> with_signatures(std::vector<Message> batch) const {
    std::vector<SignJob> jobs;
    jobs.reserve(batch.size());
    for (const Message& m : batch) jobs.push_back({&m.key, m.text, m.user_id, m.signature});
    engine.sign(jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      batch[i].signature = jobs[i].signature;
      batch[i].outcome = jobs[i].outcome;
    }
    return batch;
  }

  std::vector<Outcome> verdicts(const std::vector<Message>& batch) const {
    std::vector<VerifyJob> jobs;
    jobs.reserve(batch.size());
    for (const Message& m : batch) {
      jobs.push_back({&m.key.public_key, m.text, &m.signature, m.user_id});
    }
    engine.verify(jobs);
    std::vector<Outcome> outcomes(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) outcomes[i] = jobs[i].outcome;
    return outcomes;
  }
};
INSTANTIATE_TEST_SUITE_P(, Sm2Signature, every_path(), path_name);

TEST_P(Sm2Signature, VerifiesWhatOpenSslSigns) {
  for (const size_t size : kBatchSizes) {
    EXPECT_EQ(verdicts(messages(size)), std::vector(size, Outcome::kOk));
  }
}

// One thread builds it part of the way through, while the others go on without.
TEST_P(Sm2Signature, GivesTheSameVerdictsBeforeAndAfterTheGeneratorGetsItsWideTable) {
  std::vector<Message> batch = messages(40);
  std::vector expected(batch.size(), Outcome::kOk);
  batch[7].text += 'x';
  expected[7] = Outcome::kRejected;
  const auto work = [&] {
    for (size_t uses = 0; uses < cpu::sm2::Curve::kUsesForWideBase / 2; uses += batch.size()) {
      EXPECT_EQ(verdicts(batch), expected);
    }
  };
  {
    const std::array threads{std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  EXPECT_EQ(verdicts(batch), expected);

  const cpu::sm2::Curve curve(/*features=*/0, /*key_table_bytes=*/0);
  cpu::sm2::Multiplication item{.point = curve.decode(batch[0].key.public_key.data()).value(),
                                .term = {.scalar = {1}},
                                .base_term = {.scalar = {1}}};
  curve.combine({&item, 1});
  curve.multiply_base({&item, 1});
  EXPECT_NE(item.base_term.table, item.term.table) << "Verification still has the narrow table.";
}

TEST_P(Sm2Signature, SignsWhatOpenSslVerifies) {
  for (const size_t size : kBatchSizes) {
    for (const Message& m : with_signatures(messages(size))) {
      EXPECT_EQ(m.outcome, Outcome::kOk);
      EXPECT_TRUE(m.passes_openssl()) << "in a batch of " << size;
    }
  }
}

TEST_P(Sm2Signature, SignsWithTheSmallestAndLargestKeys) {
  std::vector<Message> batch = messages(4);
  batch[0].key = openssl::key_pair(1);
  batch[1].key = openssl::key_pair(2);
  batch[2].key = openssl::key_pair(openssl::order() - 2);
  batch = with_signatures(batch);
  for (const Message& m : batch) EXPECT_TRUE(m.passes_openssl());
  EXPECT_EQ(verdicts(batch), std::vector(batch.size(), Outcome::kOk));
}

TEST_P(Sm2Signature, TakesTheLongestUserIds) {
  std::vector<Message> batch = messages(2);
  batch[0].user_id = seeded.bytes(8190);  // OpenSSL stops one short of the standard.
  batch[1].user_id = seeded.bytes(8191);
  batch = with_signatures(batch);
  EXPECT_TRUE(batch[0].passes_openssl());
  EXPECT_EQ(verdicts(batch), std::vector(batch.size(), Outcome::kOk));
}

TEST_P(Sm2Signature, ABadSignatureFailsAlone) {
  const std::vector<Fault<Message>> faults{
      {"message", Outcome::kRejected, [](Message& m) { m.text += 'x'; }},
      {"ID", Outcome::kRejected, [](Message& m) { m.user_id += 'x'; }},
      {"r + 1", Outcome::kRejected, [](Message& m) { m.set(m.r() + 1, m.s()); }},
      {"s + 1", Outcome::kRejected, [](Message& m) { m.set(m.r(), m.s() + 1); }},
      {"r = 0", Outcome::kRejected, [](Message& m) { m.set(0, m.s()); }},
      {"s = n", Outcome::kRejected, [](Message& m) { m.set(m.r(), openssl::order()); }},
      {"t = 0", Outcome::kRejected, [](Message& m) { m.set(m.r(), openssl::order() - m.r()); }},
      {"off the curve", Outcome::kBadPublicKey, [](Message& m) { m.key.public_key[40] ^= 1; }},
      {"long ID", Outcome::kBadLength, [](Message& m) { m.user_id.resize(8192); }}};
  const std::vector<Message> good = messages(18);
  for (const auto& fault : faults) {
    std::vector<Message> batch = good;
    std::vector expected(batch.size(), Outcome::kOk);
    const size_t bad = seeded.below(batch.size());
    fault.apply(batch[bad]);
    expected[bad] = fault.outcome;
    EXPECT_EQ(verdicts(batch), expected) << fault.name;
  }
}

// If infinity were taken for a point with x = 0, this would pass as a signature.
TEST_P(Sm2Signature, RejectsASumAtInfinityAndSparesItsNeighbours) {
  using namespace cpu::sm2;
  std::vector<Message> batch = messages(18);
  std::vector expected(batch.size(), Outcome::kOk);
  for (const size_t bad : {5, 17}) {
    Message& m = batch[bad];
    m.user_id.clear();
    const Bytes curve = (Integer(kP) - 3).bytes() + Integer(kB).bytes() + Integer(kGx).bytes() +
                        Integer(kGy).bytes();
    const Digest z = engine.digest(Bytes(2, '\0') + curve + m.key.public_key.copy().substr(1));
    const Integer r = Integer::from_bytes(engine.digest(z.copy() + m.text).view()) % kN;
    const Integer d = Integer::from_bytes(m.key.private_key.expose());
    m.set(r, (0 - r * d) * (d + 1).inverse_mod(kN) % kN);  // The signature for k = 0.
    expected[bad] = Outcome::kRejected;
  }
  EXPECT_EQ(verdicts(batch), expected);
}

TEST_P(Sm2Signature, ABadSignerFailsAloneAndYieldsZeros) {
  const std::vector<Fault<Message>> faults{
      {"d = 0", Outcome::kBadPrivateKey, [](Message& m) { m.key.private_key = {}; }},
      {"1 + d has no inverse", Outcome::kBadPrivateKey,
       [](Message& m) { m.key = openssl::key_pair(openssl::order() - 1); }},
      {"off the curve", Outcome::kBadPublicKey, [](Message& m) { m.key.public_key[1] ^= 1; }},
      {"long ID", Outcome::kBadLength, [](Message& m) { m.user_id.resize(8192); }}};
  const std::vector<Message> good = messages(18);
  for (const auto& fault : faults) {
    SCOPED_TRACE(fault.name);
    std::vector<Message> batch = good;
    const size_t bad = seeded.below(batch.size());
    fault.apply(batch[bad]);
    batch = with_signatures(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      EXPECT_EQ(batch[i].outcome, i == bad ? fault.outcome : Outcome::kOk);
      EXPECT_TRUE(i == bad ? is_all_zero(batch[i].signature.view()) : batch[i].passes_openssl());
    }
  }
}

TEST_P(Sm2Signature, ALargeBatchOfOneMessageNeverRepeatsANonce) {
  const std::vector<Message> batch = with_signatures(std::vector(300, messages(1)[0]));
  std::set<Bytes> rs;
  for (const Message& m : batch) rs.insert(m.r().bytes());
  EXPECT_EQ(rs.size(), batch.size());
  EXPECT_EQ(verdicts(batch), std::vector(batch.size(), Outcome::kOk));
}

}  // namespace
}  // namespace smgate::test
