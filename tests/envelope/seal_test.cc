#include <set>

#include "tests/envelope/fixture.h"

namespace smgate::envelope {
namespace {

using Seal = EnvelopeTest;

TEST_F(Seal, BothSuitesRoundTripInOneBatch) {
  const std::vector<const Device*> everyone{&bob, &alice_laptop, &bob_desk};
  std::deque<Bytes> messages;
  std::vector<SealJob> jobs;
  for (const size_t size : {0, 1, 16, 47, 48, 49, 1000, 20'000}) {
    jobs.push_back(job_for(kHybrid, messages.emplace_back(random_bytes(size)), everyone));
    jobs.push_back(job_for(kDirect, messages.emplace_back(random_bytes(size)), {&bob}));
  }
  seal(engine, jobs);

  std::vector<Reading> readings;
  std::vector<const SealJob*> sources;
  for (const SealJob& job : jobs) {
    ASSERT_TRUE(succeeded(job.status));
    const bool direct = job.header.suite() == kDirect;
    EXPECT_EQ(job.envelope.body().size(), job.message.size() + (direct ? 145 : 16));
    EXPECT_EQ(job.envelope.capsules_size(), direct ? 0 : 3);
    for (size_t i = 0; i < job.recipients.size(); ++i) {
      readings.push_back({job.envelope, everyone[i], &alice});
      sources.push_back(&job);
    }
  }
  const std::vector<Opened> opened = open_all(readings);
  std::set<Bytes> receipts;
  for (size_t i = 0; i < opened.size(); ++i) {
    ASSERT_TRUE(succeeded(opened[i].status)) << i;
    EXPECT_EQ(opened[i].message, sources[i]->message.chars()) << i;
    EXPECT_EQ(opened[i].receipt,
              expected_receipt(engine, alice.receipt_key, alice.address,
                               sources[i]->header.message_id(), readings[i].reader->address));
    receipts.insert(opened[i].receipt.copy());
  }
  EXPECT_EQ(receipts.size(), opened.size());
}

TEST_F(Seal, ADeviceNeedsOnlyItsOwnCapsule) {
  v1::Envelope envelope = sealed(job_for(kHybrid, "hello"sv, {&alice_laptop, &bob_desk, &bob}));
  envelope.mutable_capsules()->DeleteSubrange(0, 2);
  EXPECT_EQ(open_all({{envelope, &bob, &alice}})[0].message, "hello");
  EXPECT_EQ(must(key_version_for(envelope, must(parse_header(envelope.header())), bob.address)),
            3U);
}

TEST_F(Seal, UnknownHeaderFieldsAreKept) {
  const Bytes field_1000 = "\xc2\x3e\x03new";
  for (const v1::Suite suite : {kHybrid, kDirect}) {
    SealJob job = job_for(suite, "hello"sv, {&bob});
    ASSERT_TRUE(job.header.MergeFromString(field_1000));
    const v1::Envelope envelope = sealed(job);
    EXPECT_TRUE(envelope.header().ends_with(field_1000));
    EXPECT_EQ(must(parse_header(envelope.header())).SerializeAsString(), envelope.header());
    EXPECT_EQ(open_all({{envelope, &bob, &alice}})[0].message, "hello");
  }
}

TEST_F(Seal, NoTwoBodiesShareAKey) {
  std::vector<SealJob> jobs(2, job_for(kHybrid, "the very same message"sv, {&bob}));
  std::set<Bytes> ciphertexts;
  for (int round = 0; round < 2; ++round) {
    seal(engine, jobs);
    for (const SealJob& job : jobs) ciphertexts.insert(job.envelope.body().substr(0, 16));
  }
  EXPECT_EQ(ciphertexts.size(), 4U);
}

TEST_F(Seal, ABadJobGivesNoEnvelopeAndSparesItsNeighbours) {
  Device off_curve("bob", "broken");
  off_curve.encryption.public_key.back() ^= 1;
  const Device nameless("bob", "");
  const engine::KeyPair zero_key{{}, alice.signing.public_key};

  std::vector<SealJob> jobs;
  std::vector<Reason> reasons;
  const auto add = [&](const Reason& reason, v1::Suite suite,
                       const std::vector<const Device*>& readers) -> SealJob& {
    reasons.push_back(reason);
    jobs.push_back(job_for(reasons.size() % 2 == 0 ? kHybrid : kDirect, "good"sv, {&bob}));
    return jobs.emplace_back(job_for(suite, "bad"sv, readers));
  };
  add(reason::kNoDevices, kHybrid, {});
  add(reason::kBadRequest, kDirect, {});
  add(reason::kBadRequest, kDirect, {&bob, &bob_desk});
  add(reason::kBadRequest, kDirect, {&alice_laptop});
  add(reason::kBadKey, kHybrid, {&bob, &off_curve, &bob_desk});
  add(reason::kBadKey, kDirect, {&off_curve});
  add(reason::kBadKey, kHybrid, {&bob}).signing_key = &zero_key;
  add(reason::kBadName, kHybrid, {&bob, &nameless});
  add(reason::kMalformedEnvelope, kHybrid, {&bob}).header.clear_message_id();
  v1::Header::GetReflection()
      ->MutableUnknownFields(&add(reason::kMalformedEnvelope, kHybrid, {&bob}).header)
      ->AddLengthDelimited(1000, Bytes(kMaxHeaderBytes, 'x'));
  seal(engine, jobs);

  for (size_t i = 0; i < reasons.size(); ++i) {
    EXPECT_EQ(open_all({{jobs[2 * i].envelope, &bob, &alice}})[0].message, "good") << i;
    EXPECT_TRUE(failed_with(jobs[2 * i + 1].status, reasons[i])) << i;
    EXPECT_EQ(jobs[2 * i + 1].envelope.ByteSizeLong(), 0U) << i;
  }
}

}  // namespace
}  // namespace smgate::envelope
