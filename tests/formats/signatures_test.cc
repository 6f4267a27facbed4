#include "formats/signatures.h"

#include "tests/formats/fixture.h"

namespace smgate::formats {
namespace {

engine::Signature signature_by(const engine::KeyPair& key, ByteView user_id) {
  engine::SignJob job{&key, "message"sv, user_id};
  the_engine().sign(std::span(&job, 1));
  return job.signature;
}

TEST(Signatures, EveryVectorGetsItsVerdictInEverySpelling) {
  for (const char* file : {"sm2_verify.jsonl", "sm2_verify_quirks.jsonl"}) {
    for (const test::Vector& vector : test::load_vectors(file)) {
      SCOPED_TRACE(vector.text("id") + ": " + vector.text("note"));
      const auto key = engine::PublicKey::prefix_of(vector.bytes("public_key"));
      const Bytes message = vector.bytes("message");
      const Bytes user_id = vector.bytes("user_id");
      const std::vector<Bytes> spellings = spellings_of(vector.bytes("signature"));
      std::vector<Verification> batch;
      batch.reserve(spellings.size());
      for (const Bytes& spelling : spellings) batch.push_back({&key, message, spelling, user_id});
      for (const Status& verdict : verify(the_engine(), batch)) {
        EXPECT_EQ(verdict.ok(), vector.text("result") != "invalid");
      }
      if (vector.text("result") == "valid") {
        const auto form =
            vector.text("encoding") == "der" ? SignatureForm::kDer : SignatureForm::kRaw;
        EXPECT_EQ(write_signature(must(read_signature(spellings[0])), form), spellings[0]);
      }
    }
  }
}

TEST(Signatures, FreshOnesAreReadBackWhateverByteROrSStartsWith) {
  const engine::KeyPair key = the_engine().generate_key();
  for (const size_t at : {0, 32}) {
    for (const uint8_t first : {0x00, 0x30, 0x80}) {
      const engine::Signature signature = draw_until(
          [&] { return signature_by(key, {}); }, [&](const auto& one) { return one[at] == first; });
      for (const auto form : {SignatureForm::kDer, SignatureForm::kRaw}) {
        for (const Bytes& spelling : spellings_of(write_signature(signature, form))) {
          EXPECT_EQ(must(read_signature(spelling)), signature);
        }
      }
    }
  }
}

TEST(Signatures, AFailureNamesTheUsualUserIdThatWouldPass) {
  const engine::KeyPair key = the_engine().generate_key();
  const engine::Signature usual = signature_by(key, engine::kDefaultUserId);
  const engine::Signature empty = signature_by(key, {});
  const Bytes too_long(kMaxUserIdBytes + 1, 'a');
  const auto* signer = &key.public_key;
  const auto verdicts =
      verify(the_engine(), std::vector<Verification>{{signer, "message"sv, "?"sv},
                                                     {signer, "message"sv, empty},
                                                     {signer, "message"sv, usual, {}},
                                                     {signer, "message"sv, usual, "alice"sv},
                                                     {signer, "message"sv, usual},
                                                     {signer, "massage"sv, empty},
                                                     {signer, "message"sv, usual, too_long}});
  EXPECT_TRUE(refused(verdicts[0], reason::kBadSignature, "neither whole DER"));
  EXPECT_TRUE(refused(verdicts[1], reason::kBadSignature, "passes under the empty"));
  EXPECT_TRUE(refused(verdicts[2], reason::kBadSignature, "passes under the default"));
  EXPECT_TRUE(refused(verdicts[3], reason::kBadSignature, "passes under the default"));
  EXPECT_TRUE(test::succeeded(verdicts[4]));
  EXPECT_TRUE(refused(verdicts[5], reason::kBadSignature, "The signature is wrong"));
  EXPECT_TRUE(refused(verdicts[6], reason::kBadRequest, "too long"));
}

}  // namespace
}  // namespace smgate::formats
