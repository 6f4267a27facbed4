#include "formats/signatures.h"

#include "base/reasons.h"
#include "formats/internal/curve.h"
#include "formats/internal/der.h"

namespace smgate::formats {
namespace {

std::optional<engine::Signature> signature_of(ByteView r, ByteView s) {
  engine::Signature signature{};
  const MutableByteView bytes = signature;
  if (store_number(r, bytes.first(kNumberSize)) && store_number(s, bytes.last(kNumberSize))) {
    return signature;
  }
  return std::nullopt;
}

Error wrong_user_id(ByteView right) {
  return reason::kBadSignature(
      std::string("The signature fails under this user ID, but passes under ") +
      (right.empty() ? "the empty user ID, which the openssl command uses unless given a distid."
                     : "the default user ID, 1234567812345678.") +
      " Agree on one with the signer.");
}

Status verdict_of(engine::Outcome outcome) {
  if (outcome == engine::Outcome::kOk) return {};
  if (outcome == engine::Outcome::kBadPublicKey) {
    return reason::kBadKey("The public key is not a point on the SM2 curve.");
  }
  if (outcome == engine::Outcome::kBadLength) {
    return reason::kBadRequest("The user ID is too long: it holds 8,191 bytes at most.");
  }
  return reason::kBadSignature(
      "The signature is wrong. It was made of another message, by another key or under another "
      "user ID.");
}

}  // namespace

Result<engine::Signature> read_signature(ByteView input) {
  const Bytes decoded = decode(input).bytes;
  const ByteView bytes = decoded;
  if (bytes.empty()) return reason::kBadSignature("The signature is empty.");
  // r || s may start as DER does, but DER is this short only if r and s lack six bytes between
  // them.
  if (bytes.size() == 2 * kNumberSize || bytes.size() == 2 * kSdfNumberSize) {
    const size_t half = bytes.size() / 2;
    if (const auto signature = signature_of(bytes.first(half), bytes.last(half))) return *signature;
  }
  der::Reader outer(bytes);
  der::Reader fields = outer.enter();
  const ByteView r = fields.read(der::kInteger);
  const ByteView s = fields.read(der::kInteger);
  if (!fields.ok()) {
    return reason::kBadSignature("The signature's " + std::to_string(bytes.size()) +
                                 " bytes are neither whole DER nor the 64 of r || s. It is cut "
                                 "short or has trailing bytes.");
  }
  if (!fields.finished() || !outer.finished()) {
    return reason::kBadSignature("The DER signature has trailing bytes. Remove them.");
  }
  if (const auto signature = signature_of(r, s)) return *signature;
  return reason::kBadSignature("The signature's r or s is out of range.");
}

Bytes write_signature(const engine::Signature& signature, SignatureForm form) {
  if (form == SignatureForm::kRaw) return signature.copy();
  return der::element(der::kSequence, der::integer(signature.view().first(kNumberSize)) +
                                          der::integer(signature.view().last(kNumberSize)));
}

std::vector<Status> verify(const engine::Engine& engine, std::span<const Verification> batch) {
  std::vector<Status> results(batch.size());
  std::vector<engine::Signature> signatures(batch.size());
  const auto item_of = [&](const engine::VerifyJob& job) {
    return static_cast<size_t>(job.signature - signatures.data());
  };

  std::vector<engine::VerifyJob> jobs;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (const auto signature = read_signature(batch[i].signature)) {
      signatures[i] = *signature;
      jobs.push_back({batch[i].key, batch[i].message, &signatures[i], batch[i].user_id});
    } else {
      results[i] = signature.error();
    }
  }
  engine.verify(jobs);

  std::vector<engine::VerifyJob> second_looks;
  for (const engine::VerifyJob& job : jobs) {
    results[item_of(job)] = verdict_of(job.outcome);
    if (job.outcome != engine::Outcome::kRejected) continue;
    for (const ByteView usual : {ByteView(engine::kDefaultUserId), ByteView()}) {
      if (usual != job.user_id)
        second_looks.push_back({job.key, job.message, job.signature, usual});
    }
  }
  engine.verify(second_looks);
  for (const engine::VerifyJob& job : second_looks) {
    if (job.outcome == engine::Outcome::kOk) results[item_of(job)] = wrong_user_id(job.user_id);
  }
  return results;
}

}  // namespace smgate::formats
