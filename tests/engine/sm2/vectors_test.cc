// tests/vectors, in one batch for the vector kernels and then row by row for the scalar ones.

#include "tests/support/vectors.h"
#include "tests/engine/sm2/fixture.h"

namespace smgate::test {
namespace {

using namespace engine;

class Sm2Vectors : public OnEveryPath {};
INSTANTIATE_TEST_SUITE_P(, Sm2Vectors, every_path(), path_name);

/// Empty where the row has no form that the engine could be given.
std::optional<Bytes> as_c1c3c2(const Vector& row) {
  Bytes text = row.bytes("ciphertext");
  if (row.text("encoding") == "der") return openssl::ciphertext_from_der(text);
  if (row.text("c1_form") == "bare") text.insert(0, "\x04");
  if (row.text("c1_form") == "compressed") {
    const std::optional<Bytes> c1 = openssl::decompress(text.substr(0, 33));
    if (!c1) return std::nullopt;
    text.replace(0, 33, *c1);
  }
  if (row.text("encoding") == "c1c2c3") {
    std::rotate(text.begin() + PublicKey::kSize, text.end() - Digest::kSize, text.end());
  }
  return text;
}

TEST_P(Sm2Vectors, DecryptionAgreesWithEveryRow) {
  struct Case {
    Vector row;
    PrivateKey key;
    Bytes ciphertext;
    Bytes plaintext;
  };
  std::vector<Case> cases;
  for (const Vector& row : load_vectors("sm2_decrypt.jsonl")) {
    const std::optional<Bytes> ciphertext = as_c1c3c2(row);
    ASSERT_TRUE(ciphertext || row.text("result") == "invalid") << row.text("id");
    if (!ciphertext) continue;
    cases.push_back({row, PrivateKey::from(row.bytes("private_key")).value(), *ciphertext,
                     dirty(std::max(ciphertext->size(), kSm2Overhead) - kSm2Overhead)});
  }
  ASSERT_GT(cases.size(), 150);

  for (const size_t batch_size : {cases.size(), size_t{1}}) {
    std::vector<DecryptJob> jobs;
    for (Case& c : cases) {
      c.plaintext = dirty(c.plaintext.size());
      jobs.push_back({&c.key, c.ciphertext, writable(c.plaintext)});
    }
    for (size_t i = 0; i < jobs.size(); i += batch_size) engine.decrypt({&jobs[i], batch_size});

    for (size_t i = 0; i < jobs.size(); ++i) {
      const Vector& row = cases[i].row;
      SCOPED_TRACE(row.text("id") + ": " + row.text("note"));
      if (row.text("result") == "valid") {
        EXPECT_EQ(jobs[i].outcome, Outcome::kOk);
        EXPECT_EQ(cases[i].plaintext, row.bytes("plaintext"));
      } else {
        EXPECT_EQ(jobs[i].outcome,
                  cases[i].plaintext.empty() ? Outcome::kBadLength : Outcome::kRejected);
        EXPECT_TRUE(is_all_zero(cases[i].plaintext));
      }
    }
  }
}

TEST_P(Sm2Vectors, VerificationAgreesWithEveryRow) {
  struct Case {
    Vector row;
    PublicKey key;
    Bytes message;
    Signature signature;
    Bytes user_id;
  };
  std::vector<Case> cases;
  for (const Vector& row : load_vectors("sm2_verify.jsonl")) {
    const Bytes encoded = row.bytes("signature");
    const std::optional<Signature> signature = row.text("encoding") == "der"
                                                   ? openssl::signature_from_der(encoded)
                                                   : Signature::from(encoded);
    ASSERT_TRUE(signature || row.text("result") == "invalid") << row.text("id");
    if (!signature) continue;
    cases.push_back({row, PublicKey::from(row.bytes("public_key")).value(), row.bytes("message"),
                     *signature, row.bytes("user_id")});
  }
  ASSERT_GT(cases.size(), 70);

  // The rows have few keys, which soon get tables.
  const Engine without_tables = engine.fork(0);
  for (const auto& [verifier, batch_size] : {std::pair{&engine, cases.size()},
                                             {&engine, 1},
                                             {&without_tables, cases.size()},
                                             {&without_tables, 1}}) {
    std::vector<VerifyJob> jobs;
    jobs.reserve(cases.size());
    for (const Case& c : cases) jobs.push_back({&c.key, c.message, &c.signature, c.user_id});
    for (size_t i = 0; i < jobs.size(); i += batch_size) verifier->verify({&jobs[i], batch_size});

    for (size_t i = 0; i < jobs.size(); ++i) {
      const Vector& row = cases[i].row;
      const Outcome refusal =
          openssl::decompress(cases[i].key.view()) ? Outcome::kRejected : Outcome::kBadPublicKey;
      EXPECT_EQ(jobs[i].outcome, row.text("result") == "valid" ? Outcome::kOk : refusal)
          << row.text("id") << ": " << row.text("note");
    }
  }
}

}  // namespace
}  // namespace smgate::test
