#include "envelope/seal.h"

#include <vector>

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/attachment.h"
#include "envelope/hashes.h"
#include "envelope/header.h"

namespace smgate::envelope {
namespace {

using namespace std::literals;
using engine::Engine;
using engine::Outcome;

/// One recipient's secrets, and the hash that the envelope shows of them.
struct Share {
  Salt salt;
  engine::Digest receipt_hash{};
  Secret<kCapsulePlaintextSize, struct CapsuleTag> capsule_plaintext;
};

/// One envelope on its way through the steps below.
struct Work {
  SealJob* job = nullptr;
  engine::Sm4Key key;
  std::vector<Share> shares;
  Bytes content{};  ///< The message and its attachments, if it has any.

  ByteView plaintext() const { return job->attachments.empty() ? job->message : ByteView(content); }
  bool direct() const { return job->header.suite() == v1::SUITE_SM2_DIRECT; }
};

/// Fills in the header, with blanks for the hashes, and checks that the job makes sense.
Status prepare(SealJob& job) {
  v1::Header& header = job.header;
  header.set_version(kVersion);
  if (header.suite() == v1::SUITE_UNSPECIFIED) header.set_suite(v1::SUITE_SM2_SM4_GCM);
  if (header.delivery_class() == v1::DELIVERY_CLASS_UNSPECIFIED) {
    header.set_delivery_class(v1::DELIVERY_CLASS_DURABLE);
  }
  header.clear_attachment_ids();
  for (const v1::Attachment& attachment : job.attachments) {
    SMGATE_TRY(check_attachment(attachment));
    header.add_attachment_ids(attachment.id());
  }
  const Bytes blank(engine::Digest::kSize, '\0');
  if (header.suite() == v1::SUITE_SM2_DIRECT) {
    if (job.recipients.size() != 1 || job.recipients[0].address.user() != header.user()) {
      return reason::kBadRequest("SM2_DIRECT goes to exactly one of the addressee's devices.");
    }
    header.mutable_direct()->set_device(job.recipients[0].address.device());
    header.mutable_direct()->set_key_version(job.recipients[0].key_version);
    header.mutable_direct()->set_receipt_hash(blank);
  } else {
    header.set_key_commitment(blank);
  }
  SMGATE_TRY(check_header(header));
  if (header.ByteSizeLong() > kMaxHeaderBytes) {
    return reason::kMalformedEnvelope("The header's unknown fields take it past 8,192 bytes.");
  }
  if (job.recipients.empty()) return reason::kNoDevices("There is no device to seal for.");
  for (const Recipient& recipient : job.recipients) {
    SMGATE_TRY(check_name("receiving user", recipient.address.user()));
    SMGATE_TRY(check_name("receiving device", recipient.address.device()));
  }
  return {};
}

void derive_salts(const Engine& engine, std::span<Work> batch) {
  std::vector<Bytes> inputs;
  std::vector<engine::MacJob> macs;
  for (const Work& work : batch) {
    const v1::Header& header = work.job->header;
    for (const Recipient& recipient : work.job->recipients) {
      inputs.push_back(salt_input(header.sender(), header.message_id(), recipient.address));
      macs.push_back({.key = work.job->receipt_key->expose()});
    }
  }
  for (size_t i = 0; i < macs.size(); ++i) macs[i].message = inputs[i];
  engine.mac(macs);

  auto mac = macs.begin();
  HashBatch receipts;
  for (Work& work : batch) {
    for (Share& share : work.shares) {
      share.salt = Salt::prefix_of((mac++)->mac.expose());
      receipts.add_plain(share.salt.expose());
    }
  }
  receipts.run(engine);
  HashBatch hashes;
  for (size_t i = 0; i < macs.size(); ++i) hashes.add_plain(receipts.next());
  hashes.run(engine);
  for (Work& work : batch) {
    for (Share& share : work.shares) share.receipt_hash = hashes.next();
  }
}

void finish_headers(const Engine& engine, std::span<Work> batch) {
  HashBatch commitments;
  for (const Work& work : batch) {
    if (!work.direct()) commitments.add_key_commitment(work.job->header.message_id(), work.key);
  }
  commitments.run(engine);
  for (const Work& work : batch) {
    v1::Header& header = work.job->header;
    if (work.direct()) {
      header.mutable_direct()->set_receipt_hash(work.shares[0].receipt_hash.copy());
    } else {
      header.set_key_commitment(commitments.next().copy());
    }
    work.job->envelope.set_header(header.SerializeAsString());
    work.job->envelope.mutable_body()->resize(work.plaintext().size() +
                                              body_overhead(header.suite()));
  }
}

Error bad_encryption_key(const Recipient& recipient) {
  return reason::kBadKey("The encryption key of " + to_string(recipient.address) +
                         " is not a point on the SM2 curve.");
}

void encrypt_gcm_bodies(const Engine& engine, std::span<Work> batch) {
  std::vector<engine::GcmJob> jobs;
  for (const Work& work : batch) {
    v1::Envelope& envelope = work.job->envelope;
    jobs.push_back({&work.key, kBodyNonce, envelope.header(), work.plaintext(),
                    writable(*envelope.mutable_body())});
  }
  engine.seal(jobs);
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (jobs[i].outcome != Outcome::kOk) {
      batch[i].job->status = reason::kTooLarge("The message is too long for SM4-GCM.");
    }
  }
}

void encrypt_direct_bodies(const Engine& engine, std::span<Work> batch) {
  HashBatch hashes;
  for (const Work& work : batch) hashes.add_header_hash(work.job->envelope.header());
  hashes.run(engine);

  std::vector<Bytes> plaintexts(batch.size());
  std::vector<engine::EncryptJob> jobs;
  for (size_t i = 0; i < batch.size(); ++i) {
    SealJob& job = *batch[i].job;
    plaintexts[i] = ByteWriter(kDirectPrefixSize + batch[i].plaintext().size())
                        .raw(hashes.next())
                        .raw(batch[i].shares[0].salt.expose())
                        .raw(batch[i].plaintext())
                        .take();
    jobs.push_back({&job.recipients[0].key, plaintexts[i], writable(*job.envelope.mutable_body())});
  }
  engine.encrypt(jobs);
  for (size_t i = 0; i < batch.size(); ++i) {
    wipe(plaintexts[i]);
    SealJob& job = *batch[i].job;
    if (jobs[i].outcome != Outcome::kOk) job.status = bad_encryption_key(job.recipients[0]);
  }
}

void digest_and_sign(const Engine& engine, std::span<Work> batch) {
  HashBatch digests;
  for (const Work& work : batch) {
    digests.add_digest(work.job->envelope.header(), work.job->envelope.body());
  }
  digests.run(engine);
  std::vector<engine::SignJob> jobs;
  for (const Work& work : batch) {
    work.job->envelope.set_digest(digests.next().copy());
    jobs.push_back({work.job->signing_key, work.job->envelope.digest()});
  }
  engine.sign(jobs);
  for (size_t i = 0; i < jobs.size(); ++i) {
    batch[i].job->envelope.set_signature(jobs[i].signature.copy());
    if (jobs[i].outcome != Outcome::kOk) {
      batch[i].job->status = reason::kBadKey("The signing key is not a valid SM2 key pair.");
    }
  }
}

void encrypt_capsules(const Engine& engine, std::span<Work> batch) {
  HashBatch bindings;
  for (const Work& work : batch) {
    for (size_t i = 0; i < work.shares.size(); ++i) {
      v1::Capsule& capsule = *work.job->envelope.add_capsules();
      *capsule.mutable_recipient() = work.job->recipients[i].address;
      capsule.set_key_version(work.job->recipients[i].key_version);
      capsule.set_receipt_hash(work.shares[i].receipt_hash.copy());
      capsule.mutable_ciphertext()->resize(kCapsuleSize);
      bindings.add_binding(work.job->envelope.digest(), capsule);
    }
  }
  bindings.run(engine);

  std::vector<engine::EncryptJob> jobs;
  for (Work& work : batch) {
    auto capsule = work.job->envelope.mutable_capsules()->begin();
    auto recipient = work.job->recipients.begin();
    for (Share& share : work.shares) {
      auto out = share.capsule_plaintext.expose_for_writing().begin();
      for (const ByteView part : {work.key.expose(), share.salt.expose(), bindings.next().view()}) {
        out = std::ranges::copy(part, out).out;
      }
      jobs.push_back({&(recipient++)->key, share.capsule_plaintext.expose(),
                      writable(*(capsule++)->mutable_ciphertext())});
    }
  }
  engine.encrypt(jobs);
  auto job = jobs.begin();
  for (const Work& work : batch) {
    for (const Recipient& recipient : work.job->recipients) {
      if ((job++)->outcome != Outcome::kOk) work.job->status = bad_encryption_key(recipient);
    }
  }
}

void add_checks(const Engine& engine, std::span<Work> batch) {
  HashBatch checks;
  for (const Work& work : batch) {
    const v1::Envelope& envelope = work.job->envelope;
    for (const v1::Capsule& capsule : envelope.capsules()) {
      checks.add_check(envelope.digest(), capsule);
    }
  }
  checks.run(engine);
  for (const Work& work : batch) {
    for (v1::Capsule& capsule : *work.job->envelope.mutable_capsules()) {
      capsule.set_check(checks.next().copy());
    }
  }
}

}  // namespace

void seal(const Engine& engine, std::span<SealJob> jobs) {
  std::vector<Work> batch;
  batch.reserve(jobs.size());
  for (SealJob& job : jobs) {
    job.envelope.Clear();
    job.status = prepare(job);
    if (!job.status) continue;
    batch.push_back({&job, engine::Sm4Key::random(), std::vector<Share>(job.recipients.size())});
    if (!job.attachments.empty()) batch.back().content = pack_content(job.message, job.attachments);
  }
  const std::span<Work> direct = std::ranges::partition(batch, std::not_fn(&Work::direct));
  const std::span<Work> hybrid = std::span(batch).first(batch.size() - direct.size());

  derive_salts(engine, batch);
  finish_headers(engine, batch);
  encrypt_gcm_bodies(engine, hybrid);
  encrypt_direct_bodies(engine, direct);
  digest_and_sign(engine, batch);
  encrypt_capsules(engine, hybrid);
  add_checks(engine, hybrid);
  for (Work& work : batch) wipe(work.content);

  // A job that failed on the way has a valid signature on an envelope that some device cannot open.
  for (SealJob& job : jobs) {
    if (!job.status) job.envelope.Clear();
  }
}

ReceiptValue expected_receipt(const Engine& engine, const ReceiptKey& key,
                              const v1::Address& sender, ByteView message_id,
                              const v1::Address& recipient) {
  const engine::Mac mac = engine.mac(key.expose(), salt_input(sender, message_id, recipient));
  return engine.digest(Salt::prefix_of(mac.expose()).expose());
}

MessageId derive_message_id(const Engine& engine, std::string_view name) {
  return MessageId::prefix_of(
      engine.digest(ByteWriter().field("smgate/v1/message-id"sv).field(name).view()));
}

}  // namespace smgate::envelope
