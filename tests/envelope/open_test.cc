#include "envelope/check.h"
#include "envelope/hashes.h"
#include "tests/envelope/fixture.h"

namespace smgate::envelope {
namespace {

using v1::Envelope;

void flip(Bytes* bytes, size_t at) { writable(*bytes)[at] ^= 1 << at % 8; }

/// The steps of sealing one by one, so that a test can leave exactly one thing wrong.
class Open : public EnvelopeTest {
 protected:
  Opened read(const Envelope& envelope) { return open_all({{envelope, &bob, &alice}})[0]; }

  /// Opens `bad` between good envelopes of both suites, which have to come through.
  std::vector<Opened> read_among_good(const std::vector<Reading>& bad) {
    std::vector<Reading> readings{{good_direct_, &bob, &alice}, {good_hybrid_, &bob, &alice}};
    readings.insert(readings.begin() + 1, bad.begin(), bad.end());
    const std::vector<Opened> opened = open_all(readings);
    EXPECT_EQ(opened.front().message, "direct");
    EXPECT_EQ(opened.back().message, "hybrid");
    return {opened.begin() + 1, opened.end() - 1};
  }

  /// Every refusal after decryption has to be the same, to the letter.
  void expect_cannot_open(const std::vector<Reading>& readings) {
    for (const Opened& opened : read_among_good(readings)) {
      ASSERT_TRUE(refused(opened, reason::kCannotOpen));
      EXPECT_EQ(opened.status.error().message,
                "The envelope cannot be opened with this device's key; ask the sender to send it "
                "again.");
    }
  }
  void expect_cannot_open(const Envelope& envelope) {
    expect_cannot_open({{envelope, &bob, &alice}});
  }

  /// One reading for each byte of the part, with that byte changed.
  std::vector<Reading> each_flip(Envelope envelope, Bytes* (*part)(Envelope&)) {
    std::vector<Reading> readings(part(envelope)->size(), {envelope, &bob, &alice});
    for (size_t i = 0; i < readings.size(); ++i) flip(part(readings[i].envelope), i);
    return readings;
  }

  void expect_each_flip_refused(const Envelope& envelope, Bytes* (*part)(Envelope&),
                                const Reason& reason) {
    for (const Opened& opened : read_among_good(each_flip(envelope, part))) {
      ASSERT_TRUE(refused(opened, reason));
    }
  }

  void redo_checks(Envelope& envelope) {
    for (v1::Capsule& capsule : *envelope.mutable_capsules()) {
      HashBatch hash;
      hash.add_check(envelope.digest(), capsule);
      capsule.set_check(result_of(hash));
    }
  }

  /// All that takes no secret.
  void redo_hashes(Envelope& envelope) {
    HashBatch hash;
    hash.add_digest(envelope.header(), envelope.body());
    envelope.set_digest(result_of(hash));
    redo_checks(envelope);
  }

  void sign_again(Envelope& envelope, const Device& signer) {
    redo_hashes(envelope);
    engine::SignJob job{&signer.signing, envelope.digest()};
    engine.sign({&job, 1});
    envelope.set_signature(job.signature.copy());
  }

  Bytes decrypt(const Bytes& ciphertext) {
    Bytes plaintext(ciphertext.size() - engine::kSm2Overhead, '\0');
    engine::DecryptJob job{&bob.encryption.private_key, ciphertext, writable(plaintext)};
    engine.decrypt({&job, 1});
    return plaintext;
  }

  Bytes encrypt(const Bytes& plaintext) {
    Bytes ciphertext(plaintext.size() + engine::kSm2Overhead, '\0');
    engine::EncryptJob job{&bob.encryption.public_key, plaintext, writable(ciphertext)};
    engine.encrypt({&job, 1});
    return ciphertext;
  }

  /// Encrypts "secret" again, under the capsule's key and the header as it now is.
  void redo_body(Envelope& envelope) {
    const auto key = engine::Sm4Key::prefix_of(decrypt(envelope.capsules(0).ciphertext()));
    engine::GcmJob job{&key, kBodyNonce, envelope.header(), "secret"sv,
                       writable(*envelope.mutable_body())};
    engine.seal({&job, 1});
  }

  /// Alice signs the envelope as it now is, and binds bob's capsule to it.
  void sign_and_bind(Envelope& envelope) {
    sign_again(envelope, alice);
    v1::Capsule& capsule = *envelope.mutable_capsules(0);
    HashBatch hash;
    hash.add_binding(envelope.digest(), capsule);
    capsule.set_ciphertext(encrypt(decrypt(capsule.ciphertext()).substr(0, 32) + result_of(hash)));
    redo_checks(envelope);
  }

  static void edit_header(Envelope& envelope, void (*edit)(v1::Header&)) {
    v1::Header header = must(parse_header(envelope.header()));
    edit(header);
    envelope.set_header(header.SerializeAsString());
  }

 private:
  Bytes result_of(HashBatch& hash) {
    hash.run(engine);
    return hash.next().copy();
  }

  Envelope good_hybrid_ = sealed(kHybrid, "hybrid");
  Envelope good_direct_ = sealed(kDirect, "direct");
};

Bytes* header_of(Envelope& e) { return e.mutable_header(); }
Bytes* body_of(Envelope& e) { return e.mutable_body(); }
Bytes* digest_of(Envelope& e) { return e.mutable_digest(); }
Bytes* signature_of(Envelope& e) { return e.mutable_signature(); }
Bytes* ciphertext_of(Envelope& e) { return e.mutable_capsules(0)->mutable_ciphertext(); }
Bytes* receipt_hash_of(Envelope& e) { return e.mutable_capsules(0)->mutable_receipt_hash(); }
Bytes* check_of(Envelope& e) { return e.mutable_capsules(0)->mutable_check(); }

TEST_F(Open, EveryFlippedByteOfTheSharedPartsIsRefused) {
  const google::protobuf::LogSilencer bad_utf8_is_expected;
  for (const v1::Suite suite : {kHybrid, kDirect}) {
    const Envelope envelope = sealed(suite);
    expect_each_flip_refused(envelope, body_of, reason::kBadDigest);
    expect_each_flip_refused(envelope, digest_of, reason::kBadDigest);
    expect_each_flip_refused(envelope, signature_of, reason::kBadSignature);

    const std::vector<Reading> readings = each_flip(envelope, header_of);
    const std::vector<Opened> opened = read_among_good(readings);
    for (size_t i = 0; i < readings.size(); ++i) {
      const bool parses = parse_header(readings[i].envelope.header()).ok();
      EXPECT_TRUE(!parses || refused(opened[i], reason::kBadDigest)) << i;
    }
  }
}

TEST_F(Open, EveryFlippedByteOfACapsuleIsRefused) {
  // The damage is in another device's capsule, which has to be noticed too.
  for (const Envelope& envelope :
       {sealed(kHybrid), sealed(job_for(kHybrid, "secret"sv, {&bob_desk, &bob}))}) {
    for (const auto part : {ciphertext_of, receipt_hash_of, check_of}) {
      expect_each_flip_refused(envelope, part, reason::kBadCheck);
    }
  }
}

TEST_F(Open, EveryFlippedByteOnTheWireIsRefused) {
  const google::protobuf::LogSilencer bad_utf8_is_expected;
  const Bytes wire = sealed(kHybrid).SerializeAsString();
  std::vector<Reading> readings;
  for (size_t i = 0; i < wire.size(); ++i) {
    Bytes damaged = wire;
    flip(&damaged, i);
    Envelope envelope;
    if (envelope.ParseFromString(damaged)) readings.push_back({envelope, &bob, &alice});
  }
  ASSERT_GT(readings.size(), wire.size() / 2);
  for (const Opened& opened : read_among_good(readings)) EXPECT_FALSE(opened.status.ok());
}

TEST_F(Open, APartOfTheWrongSizeIsMalformed) {
  std::vector<Reading> readings;
  const auto add = [&](v1::Suite suite) -> Envelope& {
    return readings.emplace_back(Reading{sealed(suite, ""), &bob, &alice}).envelope;
  };
  for (const auto part : {digest_of, signature_of, ciphertext_of, receipt_hash_of, check_of}) {
    part(add(kHybrid))->pop_back();
    part(add(kHybrid))->push_back('\0');
  }
  body_of(add(kHybrid))->pop_back();
  body_of(add(kDirect))->pop_back();
  *add(kDirect).add_capsules() = sealed(kHybrid).capsules(0);
  for (const Opened& opened : read_among_good(readings)) {
    EXPECT_TRUE(refused(opened, reason::kMalformedEnvelope));
  }
}

TEST_F(Open, ACapsuleWithABadNameIsRefused) {
  for (const v1::Address& address : {make_address("", "phone"), make_address("bob", "a\nb")}) {
    Envelope envelope = sealed(kHybrid);
    *envelope.mutable_capsules(0)->mutable_recipient() = address;
    EXPECT_TRUE(refused(read(envelope), reason::kBadName));
  }
}

TEST_F(Open, RecomputingTheHashesDoesNotHideAChange) {
  for (const v1::Suite suite : {kHybrid, kDirect}) {
    Envelope envelope = sealed(suite);
    flip(body_of(envelope), 0);
    redo_hashes(envelope);
    EXPECT_TRUE(refused(read(envelope), reason::kBadSignature));
  }
  for (const auto part : {ciphertext_of, receipt_hash_of}) {
    std::vector<Reading> readings = each_flip(sealed(kHybrid), part);
    for (Reading& reading : readings) redo_checks(reading.envelope);
    expect_cannot_open(readings);
  }
}

TEST_F(Open, ACapsuleCannotMoveToAnotherEnvelope) {
  Envelope envelope = sealed(kHybrid);
  *envelope.mutable_capsules(0) = sealed(kHybrid).capsules(0);
  EXPECT_TRUE(refused(read(envelope), reason::kBadCheck));
  redo_checks(envelope);
  expect_cannot_open(envelope);
}

TEST_F(Open, ACapsuleCannotMoveToAnotherPlaceEvenUnderTheSameKey) {
  for (const v1::Address& address : {bob_desk.address, make_address("alice", "phone")}) {
    Device twin = bob;
    twin.address = address;
    Envelope envelope = sealed(kHybrid);
    *envelope.mutable_capsules(0)->mutable_recipient() = address;
    EXPECT_TRUE(refused(open_all({{envelope, &twin, &alice}})[0], reason::kBadCheck));
    redo_checks(envelope);
    expect_cannot_open({{envelope, &twin, &alice}});
  }
  Envelope envelope = sealed(kHybrid);
  envelope.mutable_capsules(0)->set_key_version(4);
  EXPECT_TRUE(refused(read(envelope), reason::kBadCheck));
  redo_checks(envelope);
  expect_cannot_open(envelope);
}

TEST_F(Open, AnotherSenderCannotClaimTheMessage) {
  for (const v1::Suite suite : {kHybrid, kDirect}) {
    Envelope envelope = sealed(suite);
    sign_again(envelope, mallory);
    EXPECT_TRUE(refused(read(envelope), reason::kBadSignature));
    edit_header(envelope, [](v1::Header& h) { h.mutable_sender()->set_user("mallory"); });
    sign_again(envelope, mallory);
    expect_cannot_open({{envelope, &bob, &mallory}});
  }
}

TEST_F(Open, AWrongKeyCommitmentIsRefusedThoughAllElseIsRight) {
  const auto sealed_with = [&](void (*edit)(v1::Header&)) {
    Envelope envelope = sealed(kHybrid);
    edit_header(envelope, edit);
    redo_body(envelope);
    sign_and_bind(envelope);
    return envelope;
  };
  EXPECT_EQ(read(sealed_with([](v1::Header& h) { h.set_metadata("harmless"); })).message, "secret");
  expect_cannot_open(sealed_with([](v1::Header& h) { flip(h.mutable_key_commitment(), 31); }));
  expect_cannot_open(sealed_with([](v1::Header& h) { flip(h.mutable_message_id(), 0); }));
}

TEST_F(Open, AWrongTagIsRefusedThoughAllElseIsRight) {
  std::vector<Reading> readings = each_flip(sealed(kHybrid), body_of);
  readings.push_back({sealed(kHybrid), &bob, &alice});
  edit_header(readings.back().envelope, [](v1::Header& h) { h.set_metadata("not under the tag"); });
  for (Reading& reading : readings) sign_and_bind(reading.envelope);
  expect_cannot_open(readings);
}

TEST_F(Open, ADirectBodyNeedsTheHeadersHashAndThePromisedSalt) {
  const auto with_plaintext_flipped_at = [&](size_t at) {
    Envelope envelope = sealed(kDirect);
    Bytes plaintext = decrypt(envelope.body());
    flip(&plaintext, at);
    envelope.set_body(encrypt(plaintext));
    sign_again(envelope, alice);
    return envelope;
  };
  EXPECT_EQ(read(with_plaintext_flipped_at(48)).message, "recret");
  for (const size_t at : {0, 31, 32, 47}) expect_cannot_open(with_plaintext_flipped_at(at));
}

TEST_F(Open, ASignedButBrokenDirectBodyIsRefused) {
  // In the point's prefix, the point, C3, the header's hash, the salt and the message.
  for (const size_t at : {0, 64, 65, 97, 129, 145}) {
    Envelope envelope = sealed(kDirect);
    flip(body_of(envelope), at);
    sign_again(envelope, alice);
    expect_cannot_open(envelope);
  }
}

TEST_F(Open, TheWrongPrivateKeyIsRefused) {
  const Device impostor("bob", "phone");
  expect_cannot_open({{sealed(kHybrid), &impostor, &alice}, {sealed(kDirect), &impostor, &alice}});
}

TEST_F(Open, TheWrongTenantOrReaderIsRefused) {
  // Mallory has a good capsule here, but is neither the addressee nor the sender.
  std::vector<Reading> readings{
      {sealed(job_for(kHybrid, "secret"sv, {&bob, &mallory})), &mallory, &alice}};
  for (const v1::Suite suite : {kHybrid, kDirect}) {
    readings.push_back({sealed(suite), &bob, &alice, "other tenant"});
    for (const Device* reader : {&bob_desk, &alice, &mallory}) {
      readings.push_back({sealed(suite), reader, &alice});
    }
  }
  for (const Opened& opened : read_among_good(readings)) {
    EXPECT_TRUE(refused(opened, reason::kWrongAddressee));
  }
}

TEST_F(Open, OpenVerifiedSkipsTheSignatureAndNothingElse) {
  std::vector<Reading> readings(4, {sealed(kHybrid), &bob, &mallory});
  flip(body_of(readings[1].envelope), 0);
  flip(check_of(readings[2].envelope), 0);
  readings[3].tenant = "other tenant";
  const std::vector<Opened> opened = open_all(readings, open_verified);
  EXPECT_EQ(opened[0].message, "secret");
  EXPECT_TRUE(refused(opened[1], reason::kBadDigest));
  EXPECT_TRUE(refused(opened[2], reason::kBadCheck));
  EXPECT_TRUE(refused(opened[3], reason::kWrongAddressee));
}

TEST_F(Open, CheckGivesEachEnvelopeOfABatchItsOwnVerdict) {
  std::vector<Envelope> envelopes(6, sealed(job_for(kHybrid, "secret"sv, {&bob, &bob_desk})));
  const v1::Header header = must(parse_header(envelopes[0].header()));
  envelopes[0].clear_digest();
  flip(body_of(envelopes[1]), 0);
  flip(check_of(envelopes[2]), 0);
  flip(signature_of(envelopes[4]), 0);
  std::vector<CheckJob> jobs;
  jobs.reserve(envelopes.size());
  for (const Envelope& e : envelopes) jobs.push_back({&e, &header, &alice.signing.public_key});
  check(engine, jobs);
  EXPECT_TRUE(failed_with(jobs[0].status, reason::kMalformedEnvelope));
  EXPECT_TRUE(failed_with(jobs[1].status, reason::kBadDigest));
  EXPECT_TRUE(failed_with(jobs[2].status, reason::kBadCheck));
  EXPECT_TRUE(succeeded(jobs[3].status));
  EXPECT_TRUE(failed_with(jobs[4].status, reason::kBadSignature));
  EXPECT_TRUE(succeeded(jobs[5].status));
}

}  // namespace
}  // namespace smgate::envelope
