#include "gateway/custody/drafts.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/seal.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

void hash_requests(const engine::Engine& engine, std::span<DraftJob> jobs) {
  std::vector<Bytes> prefixes(jobs.size());
  std::vector<engine::DigestJob> hashes(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    const v1::Draft& draft = *jobs[i].draft;
    prefixes[i] = ByteWriter()
                      .field("smgate/store/draft"sv)
                      .field(draft.user())
                      .field(draft.metadata())
                      .u8(draft.receipt_wanted() ? 1 : 0)
                      .u64(static_cast<uint64_t>(draft.expires_at_ms()))
                      .take();
    hashes[i].message = {prefixes[i], draft.plaintext()};
  }
  engine.digest(hashes);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].request_hash = hashes[i].digest;
}

v1::Header header_for(const DraftJob& job, Time now, Time default_expiry) {
  const v1::Draft& draft = *job.draft;
  v1::Header header;
  header.set_tenant(job.tenant->name());
  *header.mutable_sender() = job.sender->address;
  header.set_signing_key_version(job.sender->signing_keys.current().version);
  header.set_user(draft.user());
  header.set_message_id(draft.message_id());
  header.set_sent_at_ms(to_unix_ms(now));
  header.set_expires_at_ms(draft.expires_at_ms() != 0 ? draft.expires_at_ms()
                                                      : to_unix_ms(default_expiry));
  header.set_receipt_wanted(draft.receipt_wanted());
  header.set_metadata(draft.metadata());
  return header;
}

Result<std::vector<envelope::Recipient>> recipients_for(const DraftJob& job, Time now) {
  if (job.draft->expires_at_ms() != 0 && job.draft->expires_at_ms() <= to_unix_ms(now)) {
    return reason::kExpired("The draft's expiry has passed.");
  }
  SMGATE_ASSIGN(const auto devices,
                job.tenant->directory().audience(job.sender->address, job.draft->user()));
  std::vector<envelope::Recipient> recipients;
  for (const DeviceRef& device : devices) {
    const DeviceKey& key = device->encryption_keys.current();
    recipients.push_back({device->address, key.version, key.pair.public_key});
  }
  return recipients;
}

}  // namespace

void seal_drafts(const Context& context, Time now, std::span<DraftJob> jobs) {
  hash_requests(context.engine, jobs);

  std::vector<std::vector<envelope::Recipient>> recipients(jobs.size());
  std::vector<envelope::SealJob> seals;
  seals.reserve(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    DraftJob& job = jobs[i];
    auto found = recipients_for(job, now);
    if (!found) {
      job.status = found.error();
      continue;
    }
    recipients[i] = *std::move(found);
    seals.push_back({header_for(job, now, now + context.config.limits.retention),
                     job.draft->plaintext(), &job.sender->signing_keys.current().pair,
                     &job.tenant->keys().receipts, recipients[i]});
  }
  envelope::seal(context.engine, seals);

  auto sealed = seals.begin();
  for (DraftJob& job : jobs) {
    if (!job.status) continue;
    job.status = std::move(sealed->status);
    job.header = std::move(sealed->header);
    job.envelope = std::move(sealed->envelope);
    ++sealed;
  }
}

}  // namespace smgate::gateway
