#include "base/reasons.h"
#include "formats/ciphertexts.h"
#include "formats/keys.h"
#include "formats/signatures.h"
#include "gateway/custody/crypto_jobs.h"
#include "gateway/custody/key_service.h"

namespace smgate::gateway {
namespace {

using formats::Layout;

template <class Item>
ByteView user_id_of(const Item& item) {
  return item.has_user_id() ? ByteView(item.user_id()) : ByteView(engine::kDefaultUserId);
}

Status check_format(v1::CiphertextFormat format) {
  if (v1::CiphertextFormat_IsValid(format)) return {};
  return reason::kBadRequest("The ciphertext format is unknown.");
}

std::optional<Layout> layout_of(v1::CiphertextFormat format) {
  switch (format) {
    case v1::CIPHERTEXT_FORMAT_DER:
      return Layout::kDer;
    case v1::CIPHERTEXT_FORMAT_C1C3C2:
      return Layout::kC1C3C2;
    case v1::CIPHERTEXT_FORMAT_C1C2C3:
      return Layout::kC1C2C3;
    default:
      return std::nullopt;
  }
}

v1::CiphertextFormat format_of(Layout layout) {
  switch (layout) {
    case Layout::kDer:
    case Layout::kDerC1C2C3:
      return v1::CIPHERTEXT_FORMAT_DER;
    case Layout::kC1C3C2:
      return v1::CIPHERTEXT_FORMAT_C1C3C2;
    case Layout::kC1C2C3:
      return v1::CIPHERTEXT_FORMAT_C1C2C3;
    default:
      return v1::CIPHERTEXT_FORMAT_UNSPECIFIED;
  }
}

Result<NamedKeyRef> key_to_sign(const Caller& caller, const v1::SignItem& item) {
  if (!v1::SignatureFormat_IsValid(item.format())) {
    return reason::kBadRequest("The signature format is unknown.");
  }
  if (item.user_id().size() > formats::kMaxUserIdBytes) {
    return reason::kBadRequest("A user ID is at most 8,191 bytes.");
  }
  return usable_key(caller, item.key_name());
}

Result<NamedKeyRef> key_to_decrypt(const Caller& caller, const v1::DecryptItem& item) {
  SMGATE_TRY(check_format(item.format()));
  return usable_key(caller, item.key_name());
}

}  // namespace

void perform(const Context& context, std::span<const SignCryptoJob> jobs) {
  const auto passed = screen_jobs<NamedKeyRef>(jobs, key_to_sign);
  std::vector<engine::SignJob> batch;
  batch.reserve(passed.size());
  for (const auto& [job, key] : passed) {
    batch.push_back({&key->pair, job->item->message(), user_id_of(*job->item)});
  }
  context.engine.sign(batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    const SignCryptoJob& job = *passed[i].job;
    const auto form = job.item->format() == v1::SIGNATURE_FORMAT_RAW ? formats::SignatureForm::kRaw
                                                                     : formats::SignatureForm::kDer;
    if (batch[i].outcome == engine::Outcome::kOk) {
      job.result->set_signature(formats::write_signature(batch[i].signature, form));
    } else {
      job.refuse(reason::kBadKey("The key is outside the range that can sign; use another."));
    }
  }
}

void perform(const Context& context, std::span<const VerifyCryptoJob> jobs) {
  const auto passed = screen_jobs<engine::PublicKey>(jobs, [&](const auto&, const auto& item) {
    return formats::read_public_key(context.engine, item.public_key());
  });
  std::vector<formats::Verification> batch;
  batch.reserve(passed.size());
  for (const auto& [job, key] : passed) {
    batch.push_back({&key, job->item->message(), job->item->signature(), user_id_of(*job->item)});
  }
  const std::vector<Status> verdicts = formats::verify(context.engine, batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    passed[i].job->result->set_valid(verdicts[i].ok());
    if (!verdicts[i]) passed[i].job->refuse(verdicts[i].error());
  }
}

void perform(const Context& context, std::span<const EncryptCryptoJob> jobs) {
  const auto passed = screen_jobs<engine::PublicKey>(
      jobs, [&](const auto&, const auto& item) -> Result<engine::PublicKey> {
        SMGATE_TRY(check_format(item.format()));
        return formats::read_public_key(context.engine, item.public_key());
      });
  std::vector<formats::Encryption> batch;
  batch.reserve(passed.size());
  for (const auto& [job, key] : passed) {
    const Layout layout = layout_of(job->item->format()).value_or(Layout::kC1C3C2);
    batch.push_back({&key, job->item->plaintext(), {layout}});
  }
  std::vector<Result<Bytes>> ciphertexts = formats::encrypt(context.engine, batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    if (ciphertexts[i]) {
      passed[i].job->result->set_ciphertext(*std::move(ciphertexts[i]));
    } else {
      passed[i].job->refuse(ciphertexts[i].error());
    }
  }
}

void perform(const Context& context, std::span<const DecryptCryptoJob> jobs) {
  const auto passed = screen_jobs<NamedKeyRef>(jobs, key_to_decrypt);
  std::vector<formats::Decryption> batch;
  batch.reserve(passed.size());
  for (const auto& [job, key] : passed) {
    batch.push_back(
        {&key->pair.private_key, job->item->ciphertext(), layout_of(job->item->format())});
  }
  std::vector<Result<formats::Decrypted>> messages = formats::decrypt(context.engine, batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    if (messages[i]) {
      v1::Decryption& decryption = *passed[i].job->result->mutable_decryption();
      decryption.set_plaintext(std::move(messages[i]->plaintext));
      decryption.set_format(format_of(messages[i]->form.layout));
    } else {
      passed[i].job->refuse(messages[i].error());
    }
  }
}

void perform(const Context& context, std::span<const DigestCryptoJob> jobs) {
  std::vector<engine::DigestJob> batch(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) batch[i].message = {*jobs[i].item};
  context.engine.digest(batch);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].result->set_digest(batch[i].digest.copy());
}

}  // namespace smgate::gateway
