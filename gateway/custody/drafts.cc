#include "gateway/custody/drafts.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/header.h"
#include "envelope/seal.h"
#include "gateway/directory/audience.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

constexpr std::chrono::seconds kTransientLifetime = 1min;

void hash_requests(const engine::Engine& engine, std::span<DraftJob> jobs) {
  std::vector<Bytes> prefixes(jobs.size());
  std::vector<engine::DigestJob> hashes(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    const v1::Draft& draft = *jobs[i].draft;
    ByteWriter prefix;
    prefix.field("smgate/store/draft"sv).field(draft.user()).field(draft.group());
    prefix.field(draft.metadata()).u8(draft.receipt_wanted() ? 1 : 0);
    prefix.u64(static_cast<uint64_t>(draft.expires_at_ms()));
    prefix.u32(static_cast<uint32_t>(draft.attachments_size()));
    for (const v1::Attachment& file : draft.attachments()) {
      prefix.field(file.id()).field(file.key()).u64(file.size()).field(file.digest());
      prefix.field(file.name());
    }
    prefixes[i] = prefix.take();
    hashes[i].message = {prefixes[i], draft.plaintext()};
  }
  engine.digest(hashes);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].request_hash = hashes[i].digest;
}

v1::Header header_for(const DraftJob& job, Time now) {
  const v1::Draft& draft = *job.draft;
  const bool transient = draft.delivery_class() == v1::DELIVERY_CLASS_TRANSIENT;
  const Time default_expiry =
      now + (transient ? kTransientLifetime : job.tenant->allowance().retention);
  v1::Header header;
  header.set_tenant(job.tenant->name());
  *header.mutable_sender() = job.sender->address;
  header.set_signing_key_version(job.sender->signing_keys.current().version);
  draft.has_group() ? header.set_group(draft.group()) : header.set_user(draft.user());
  header.set_delivery_class(draft.delivery_class());
  header.set_message_id(draft.message_id());
  header.set_sent_at_ms(to_unix_ms(now));
  header.set_expires_at_ms(draft.expires_at_ms() != 0 ? draft.expires_at_ms()
                                                      : to_unix_ms(default_expiry));
  header.set_receipt_wanted(draft.receipt_wanted());
  header.set_metadata(draft.metadata());
  return header;
}

Result<std::vector<envelope::Recipient>> recipients_for(const Config::Limits& limits,
                                                        const DraftJob& job, Time now) {
  SMGATE_TRY(check_sender(*job.sender));
  if (job.draft->expires_at_ms() != 0 && job.draft->expires_at_ms() <= to_unix_ms(now)) {
    return reason::kExpired("The draft's expiry has passed.");
  }
  SMGATE_ASSIGN(const auto audience, audience_of(job.tenant->directory(), job.header));
  if (audience.size() > limits.max_devices_per_envelope) {
    return reason::kTooLarge("The message is for " + std::to_string(audience.size()) +
                             " devices, and the limit is " +
                             std::to_string(limits.max_devices_per_envelope) + ".");
  }
  std::vector<envelope::Recipient> recipients;
  for (const auto& [device, role] : audience) {
    const DeviceKey& key = device->encryption_keys.current();
    recipients.push_back({device->address, key.version, key.pair.public_key});
  }
  return recipients;
}

}  // namespace

size_t FanOut::of(const v1::Draft& draft) {
  if (!draft.has_group()) return devices_of(draft.user());
  const auto [known, is_new] = groups_.try_emplace(draft.group());
  if (!is_new) return known->second;
  if (const Result<GroupRef> group = directory_.group(draft.group())) {
    for (const std::string& member : (*group)->members) known->second += devices_of(member);
  }
  return known->second;
}

size_t FanOut::devices_of(std::string_view user) const {
  const Result<UserRef> found = directory_.user(user);
  return found ? static_cast<size_t>(std::ranges::count((*found)->devices, false, &Device::revoked))
               : 0;
}

Status check_message_size(const Config::Limits& limits, size_t message_bytes) {
  if (message_bytes <= limits.max_body_bytes) return {};
  return reason::kTooLarge("The message has " + std::to_string(message_bytes) +
                           " bytes, and the limit is " + std::to_string(limits.max_body_bytes) +
                           ".");
}

Result<DeviceRef> check_draft(const Config::Limits& limits, const Caller& caller,
                              const v1::Draft& draft) {
  if (!caller.may_act_as(draft.sender())) return not_covered();
  SMGATE_ASSIGN(DeviceRef sender, caller.tenant->directory().device(draft.sender()));
  if (!sender->gateway_custody) {
    return reason::kWrongCustody(envelope::to_string(sender->address) +
                                 " holds its own keys, so it must seal its own envelopes.");
  }
  SMGATE_TRY(check_message_size(limits, draft.plaintext().size()));
  if (draft.message_id().size() != envelope::MessageId::kSize) {
    return reason::kBadRequest("A draft needs a message id of 16 bytes.");
  }
  return sender;
}

void seal_drafts(const Context& context, Time now, std::span<DraftJob> jobs) {
  hash_requests(context.engine, jobs);

  std::vector<std::vector<envelope::Recipient>> recipients(jobs.size());
  std::vector<envelope::SealJob> seals;
  seals.reserve(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    DraftJob& job = jobs[i];
    job.header = header_for(job, now);
    auto found = recipients_for(context.config.limits, job, now);
    if (!found) {
      job.status = found.error();
      continue;
    }
    recipients[i] = *std::move(found);
    const auto& attachments = job.draft->attachments();
    seals.push_back({std::move(job.header),
                     job.draft->plaintext(),
                     &job.sender->signing_keys.current().pair,
                     &job.tenant->keys().receipts,
                     recipients[i],
                     {attachments.begin(), attachments.end()}});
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
