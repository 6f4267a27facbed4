#include "base/reasons.h"
#include "envelope/header.h"
#include "gateway/custody/crypto_jobs.h"
#include "gateway/custody/drafts.h"
#include "gateway/custody/opening.h"

namespace smgate::gateway {
namespace {

/// All that opening one envelope takes. The keys point into the devices.
struct Parties {
  v1::Header header;
  DeviceRef reader;
  DeviceRef sender;
  const DeviceKey* reader_key = nullptr;
  const DeviceKey* sender_key = nullptr;
};

Result<DeviceRef> held_reader(const Caller& caller, const v1::Address& address) {
  if (!caller.may_act_as(address)) return not_covered();
  SMGATE_ASSIGN(DeviceRef reader, caller.tenant->directory().device(address));
  if (reader->revoked) {
    return reason::kUnknownDevice(envelope::to_string(address) + " has been revoked.");
  }
  if (!reader->gateway_custody) {
    return reason::kWrongCustody(envelope::to_string(address) +
                                 " holds its own keys, so it must open its own envelopes.");
  }
  return reader;
}

Result<Parties> parties_to(const Caller& caller, const v1::OpenItem& item) {
  Parties parties;
  SMGATE_ASSIGN(parties.reader, held_reader(caller, item.reader()));
  SMGATE_ASSIGN(parties.header, envelope::parse_header(item.envelope().header()));
  if (parties.header.tenant() != caller.tenant->name()) {
    return reason::kWrongAddressee("The envelope belongs to another tenant.");
  }
  SMGATE_ASSIGN(parties.sender, caller.tenant->directory().device(parties.header.sender()));
  parties.sender_key = parties.sender->signing_keys.find(parties.header.signing_key_version());
  if (parties.sender_key == nullptr) {
    return reason::kBadSignature("The sender has no signing key of the version that it names.");
  }
  SMGATE_ASSIGN(const uint32_t version,
                envelope::key_version_for(item.envelope(), parties.header, item.reader(),
                                          parties.reader->archive));
  parties.reader_key = parties.reader->encryption_keys.find(version);
  if (parties.reader_key == nullptr) {
    return reason::kWrongAddressee("The envelope is for a key that the device has never had.");
  }
  return parties;
}

Result<Parties> parties_to_capsule(const Caller& caller, const v1::OpenItem& item) {
  SMGATE_ASSIGN(Parties parties, parties_to(caller, item));
  if (parties.header.suite() != v1::SUITE_SM2_DIRECT) return parties;
  return reason::kBadRequest("An envelope in SUITE_SM2_DIRECT has no body key; call Open.");
}

/// Calls `give(result, message, body_key)` for each envelope that passes every check.
template <class Job, class Check, class Give>
void open_for_callers(const Context& context, std::span<const Job> jobs, Check check, Give give) {
  const auto passed = screen_jobs<Parties>(jobs, check);
  std::vector<envelope::OpenJob> opens;
  opens.reserve(passed.size());
  for (const auto& [job, parties] : passed) {
    opens.push_back({.envelope = &job->item->envelope(),
                     .header = &parties.header,
                     .signer = &parties.sender_key->pair.public_key,
                     .tenant = job->caller->tenant->name(),
                     .reader = &parties.reader->address,
                     .key = &parties.reader_key->pair.private_key,
                     .archive = parties.reader->archive});
  }
  envelope::open(context.engine, opens);
  for (size_t i = 0; i < opens.size(); ++i) {
    envelope::OpenJob& opened = opens[i];
    if (opened.status) {
      const v1::Role role = envelope::role_of(*opened.header, opened.reader->user());
      v1::OpenedMessage message;
      take_message(opened, role, message);
      give(*passed[i].job->result, std::move(message), opened.body_key);
    } else {
      passed[i].job->refuse(opened.status.error());
    }
  }
}

}  // namespace

void perform(const Context& context, std::span<const SealCryptoJob> jobs) {
  const auto passed = screen_jobs<DeviceRef>(jobs, [&](const auto& caller, const auto& draft) {
    return check_draft(context.config.limits, caller, draft);
  });
  std::vector<DraftJob> drafts;
  drafts.reserve(passed.size());
  for (const auto& [job, sender] : passed) {
    drafts.push_back({job->caller->tenant.get(), sender.get(), job->item});
  }
  seal_drafts(context, context.now(), drafts);
  for (size_t i = 0; i < drafts.size(); ++i) {
    if (drafts[i].status) {
      *passed[i].job->result->mutable_envelope() = std::move(drafts[i].envelope);
    } else {
      passed[i].job->refuse(drafts[i].status.error());
    }
  }
}

void perform(const Context& context, std::span<const OpenCryptoJob> jobs) {
  open_for_callers(context, jobs, parties_to,
                   [](v1::OpenResult& result, v1::OpenedMessage&& message, const auto& /*key*/) {
                     *result.mutable_opened() = std::move(message);
                   });
}

void perform(const Context& context, std::span<const DecapsulateCryptoJob> jobs) {
  open_for_callers(context, jobs, parties_to_capsule,
                   [](v1::DecapsulateResult& result, v1::OpenedMessage&& message, const auto& key) {
                     result.mutable_decapsulation()->set_key(key.expose().copy());
                     result.mutable_decapsulation()->set_receipt(message.receipt());
                     wipe(*message.mutable_plaintext());
                   });
}

}  // namespace smgate::gateway
