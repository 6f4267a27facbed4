#include "envelope/check.h"

#include <vector>

#include "base/reasons.h"
#include "envelope/hashes.h"
#include "envelope/header.h"

namespace smgate::envelope {
namespace {

using engine::Digest;

Error bad_envelope(const std::string& problem) {
  return reason::kMalformedEnvelope("The envelope " + problem + ".");
}

Status check_sizes(const v1::Envelope& envelope, const v1::Header& header) {
  if (envelope.digest().size() != Digest::kSize) return bad_envelope("needs a digest of 32 bytes");
  if (envelope.signature().size() != engine::Signature::kSize) {
    return bad_envelope("needs a signature of 64 bytes, r || s");
  }
  if (envelope.body().size() < body_overhead(header.suite())) {
    return bad_envelope("has a body too short for its suite");
  }
  if (header.suite() == v1::SUITE_SM2_DIRECT && !envelope.capsules().empty()) {
    return bad_envelope("has capsules, which SM2_DIRECT does not use");
  }
  for (const v1::Capsule& capsule : envelope.capsules()) {
    SMGATE_TRY(check_name("capsule's user", capsule.recipient().user()));
    SMGATE_TRY(check_name("capsule's device", capsule.recipient().device()));
    if (capsule.ciphertext().size() != kCapsuleSize || capsule.check().size() != Digest::kSize ||
        capsule.receipt_hash().size() != Digest::kSize) {
      return bad_envelope(
          "needs, in each capsule, 161 bytes of ciphertext (04 || x || y || C3 || C2) and 32 each "
          "of receipt hash and check");
    }
  }
  return {};
}

}  // namespace

void check_integrity(const engine::Engine& engine, std::span<CheckJob> jobs) {
  IntegrityBatch hashes;
  for (CheckJob& job : jobs) {
    job.status = check_sizes(*job.envelope, *job.header);
    if (job.status) hashes.add(*job.envelope);
  }
  hashes.run(engine);

  for (CheckJob& job : jobs) {
    if (!job.status) continue;
    if (!hashes.next_is_intact()) {
      job.status = reason::kBadDigest(
          "The digest does not match: the header or body changed after it was sealed.");
    }
    for (const v1::Capsule& capsule : job.envelope->capsules()) {
      if (!hashes.next_is_intact() && job.status) {
        job.status = reason::kBadCheck("The capsule for " + to_string(capsule.recipient()) +
                                       " changed after it was sealed.");
      }
    }
  }
}

void check(const engine::Engine& engine, std::span<CheckJob> jobs) {
  check_integrity(engine, jobs);

  std::vector<engine::Signature> signatures;
  signatures.reserve(jobs.size());
  std::vector<engine::VerifyJob> verifications;
  for (const CheckJob& job : jobs) {
    if (!job.status) continue;
    signatures.push_back(engine::Signature::prefix_of(job.envelope->signature()));
    verifications.push_back({job.signer, job.envelope->digest(), &signatures.back()});
  }
  engine.verify(verifications);

  auto verification = verifications.begin();
  for (CheckJob& job : jobs) {
    if (job.status && (verification++)->outcome != engine::Outcome::kOk) {
      job.status =
          reason::kBadSignature("The envelope was not signed by " +
                                to_string(job.header->sender()) + " with the key that it names.");
    }
  }
}

}  // namespace smgate::envelope
