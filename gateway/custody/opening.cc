#include "gateway/custody/opening.h"

#include "base/reasons.h"
#include "envelope/errors.h"
#include "envelope/header.h"

namespace smgate::gateway {
namespace {

bool is_for_archive(const OpeningJob& job) { return job.delivery->role() == v1::ROLE_ARCHIVE; }

const DeviceKey* held_key_for(const OpeningJob& job) {
  const Result<uint32_t> version = envelope::key_version_for(
      job.delivery->envelope(), *job.header, job.reader->address, is_for_archive(job));
  return version ? job.reader->encryption_keys.find(*version) : nullptr;
}

void refuse(const Context& context, const OpeningJob& job) {
  context.counters.fault("cannot_open", "A message in gateway custody could not be opened");
  *job.delivery->mutable_error() = envelope::to_proto(
      reason::kCannotOpen("A message from " + envelope::to_string(job.header->sender()) +
                          " could not be opened; ask for it to be sent again."));
}

}  // namespace

void take_message(envelope::OpenJob& opened, v1::Role role, v1::OpenedMessage& message) {
  *message.mutable_header() = *opened.header;
  message.set_plaintext(std::move(opened.message));
  for (v1::Attachment& file : opened.attachments) *message.add_attachments() = std::move(file);
  if (opened.header->receipt_wanted() && role == v1::ROLE_RECIPIENT) {
    message.set_receipt(opened.receipt.copy());
  }
}

void open_deliveries(const Context& context, std::span<const OpeningJob> jobs) {
  std::vector<const OpeningJob*> keyed;
  std::vector<envelope::OpenJob> opens;
  opens.reserve(jobs.size());
  for (const OpeningJob& job : jobs) {
    const DeviceKey* key = held_key_for(job);
    if (key == nullptr) {
      refuse(context, job);
      continue;
    }
    keyed.push_back(&job);
    opens.push_back({.envelope = &job.delivery->envelope(),
                     .header = job.header,
                     .tenant = job.tenant->name(),
                     .reader = &job.reader->address,
                     .key = &key->pair.private_key,
                     .archive = is_for_archive(job)});
  }
  envelope::open_verified(context.engine, opens);
  for (size_t i = 0; i < opens.size(); ++i) {
    v1::Delivery& delivery = *keyed[i]->delivery;
    if (opens[i].status) {
      take_message(opens[i], delivery.role(), *delivery.mutable_opened());
    } else {
      refuse(context, *keyed[i]);
    }
  }
}

}  // namespace smgate::gateway
