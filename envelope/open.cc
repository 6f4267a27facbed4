#include "envelope/open.h"

#include <cstring>
#include <vector>

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/attachment.h"
#include "envelope/check.h"
#include "envelope/hashes.h"
#include "envelope/header.h"

namespace smgate::envelope {
namespace {

using engine::Engine;
using engine::Outcome;

/// One envelope on its way through the steps below. Every step runs whatever the one before found,
/// so that the time taken does not tell which failed.
struct Opening {
  OpenJob* job = nullptr;
  const v1::Capsule* capsule = nullptr;  ///< Null in SM2_DIRECT.
  Secret<kCapsulePlaintextSize, struct CapsuleTag> capsule_plaintext;
  engine::Sm4Key key;
  Salt salt;
  bool good = true;

  bool direct() const { return capsule == nullptr; }
  void require(bool condition) { good &= condition; }
};

const v1::Capsule* capsule_for(const v1::Envelope& envelope, const v1::Address& reader) {
  for (const v1::Capsule& capsule : envelope.capsules()) {
    if (same_address(capsule.recipient(), reader)) return &capsule;
  }
  return nullptr;
}

Status check_addressee(const OpenJob& job) {
  if (job.header->tenant() != job.tenant) {
    return reason::kWrongAddressee("The envelope belongs to another tenant.");
  }
  SMGATE_TRY(key_version_for(*job.envelope, *job.header, *job.reader, job.archive));
  return {};
}

void decrypt_sm2(const Engine& engine, std::span<Opening> batch) {
  std::vector<engine::DecryptJob> jobs;
  for (Opening& work : batch) {
    OpenJob& job = *work.job;
    if (work.direct()) {
      job.message.resize(job.envelope->body().size() - engine::kSm2Overhead);
      jobs.push_back({job.key, job.envelope->body(), writable(job.message)});
    } else {
      jobs.push_back(
          {job.key, work.capsule->ciphertext(), work.capsule_plaintext.expose_for_writing()});
    }
  }
  engine.decrypt(jobs);
  for (size_t i = 0; i < jobs.size(); ++i) batch[i].require(jobs[i].outcome == Outcome::kOk);
}

void open_gcm_bodies(const Engine& engine, std::span<Opening> batch) {
  HashBatch hashes;
  std::vector<ByteView> bindings;
  std::vector<engine::GcmJob> jobs;
  for (Opening& work : batch) {
    const v1::Envelope& envelope = *work.job->envelope;
    ByteReader capsule(work.capsule_plaintext.expose());
    work.key = capsule.fixed<engine::Sm4Key>();
    work.salt = capsule.fixed<Salt>();
    bindings.push_back(capsule.rest());
    hashes.add_binding(envelope.digest(), *work.capsule);
    hashes.add_key_commitment(work.job->header->message_id(), work.key);
    work.job->message.resize(envelope.body().size() - engine::kGcmTagSize);
    jobs.push_back(
        {&work.key, kBodyNonce, envelope.header(), envelope.body(), writable(work.job->message)});
  }
  hashes.run(engine);
  engine.open(jobs);
  for (size_t i = 0; i < batch.size(); ++i) {
    batch[i].require(equal_in_constant_time(hashes.next(), bindings[i]));
    batch[i].require(equal_in_constant_time(hashes.next(), batch[i].job->header->key_commitment()));
    batch[i].require(jobs[i].outcome == Outcome::kOk);
  }
}

void unwrap_direct_bodies(const Engine& engine, std::span<Opening> batch) {
  HashBatch hashes;
  for (const Opening& work : batch) hashes.add_header_hash(work.job->envelope->header());
  hashes.run(engine);
  for (Opening& work : batch) {
    Bytes& plaintext = work.job->message;
    ByteReader prefix(plaintext);
    work.require(equal_in_constant_time(hashes.next(), prefix.raw(engine::Digest::kSize)));
    work.salt = prefix.fixed<Salt>();
    // `erase` would leave plaintext past the new end, where no later wipe reaches.
    const size_t size = plaintext.size() - kDirectPrefixSize;
    std::memmove(plaintext.data(), plaintext.data() + kDirectPrefixSize, size);
    wipe(plaintext.data() + size, kDirectPrefixSize);
    plaintext.resize(size);
  }
}

void derive_receipts(const Engine& engine, std::span<Opening> batch) {
  HashBatch receipts;
  for (const Opening& work : batch) receipts.add_plain(work.salt.expose());
  receipts.run(engine);
  HashBatch hashes;
  for (const Opening& work : batch) {
    work.job->receipt = receipts.next();
    hashes.add_plain(work.job->receipt);
  }
  hashes.run(engine);
  for (Opening& work : batch) {
    const Bytes& announced =
        work.direct() ? work.job->header->direct().receipt_hash() : work.capsule->receipt_hash();
    work.require(equal_in_constant_time(hashes.next(), announced));
  }
}

void open_after(decltype(check)& run_checks, const Engine& engine, std::span<OpenJob> jobs) {
  std::vector<CheckJob> checks;
  for (const OpenJob& job : jobs) checks.push_back({job.envelope, job.header, job.signer});
  run_checks(engine, checks);

  std::vector<Opening> batch;
  batch.reserve(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    OpenJob& job = jobs[i];
    job.message.clear();
    job.receipt = {};
    job.body_key = {};
    job.attachments.clear();
    job.status = checks[i].status ? check_addressee(job) : std::move(checks[i].status);
    if (job.status) batch.push_back({&job, capsule_for(*job.envelope, *job.reader)});
  }
  const std::span<Opening> direct = std::ranges::partition(batch, std::not_fn(&Opening::direct));

  decrypt_sm2(engine, batch);
  open_gcm_bodies(engine, std::span(batch).first(batch.size() - direct.size()));
  unwrap_direct_bodies(engine, direct);
  derive_receipts(engine, batch);

  for (const Opening& work : batch) {
    if (work.good && unpack_content(*work.job->header, work.job->message, work.job->attachments)) {
      work.job->body_key = work.key;
      continue;
    }
    wipe(work.job->message);
    work.job->message.clear();
    work.job->receipt = {};
    work.job->status = reason::kCannotOpen(
        "The envelope cannot be opened with this device's key; ask the sender to send it again.");
  }
}

}  // namespace

Result<uint32_t> key_version_for(const v1::Envelope& envelope, const v1::Header& header,
                                 const v1::Address& reader, bool archive) {
  const v1::Role role = role_of(header, reader.user());
  if (header.suite() == v1::SUITE_SM2_DIRECT) {
    if (role == v1::ROLE_RECIPIENT && header.direct().device() == reader.device()) {
      return header.direct().key_version();
    }
  } else if (role != v1::ROLE_UNSPECIFIED || archive) {
    if (const v1::Capsule* capsule = capsule_for(envelope, reader)) return capsule->key_version();
  }
  return reason::kWrongAddressee("The envelope is not for " + to_string(reader) + ".");
}

void open(const Engine& engine, std::span<OpenJob> jobs) { open_after(check, engine, jobs); }

void open_verified(const Engine& engine, std::span<OpenJob> jobs) {
  open_after(check_integrity, engine, jobs);
}

}  // namespace smgate::envelope
