#pragma once

// Between the API's messages and the SDK's plain structs.

#include "base/reasons.h"
#include "envelope/header.h"
#include "sdk/cpp/message.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::sdk::internal {

inline Address from_proto(const v1::Address& address) { return {address.user(), address.device()}; }

inline v1::Address to_proto(const Address& address) {
  return envelope::make_address(address.user, address.device);
}

/// A name that is not UTF-8 would spoil the whole request that carried it.
inline Result<v1::Address> to_checked_proto(const Address& address) {
  SMGATE_TRY(envelope::check_name("user", address.user));
  SMGATE_TRY(envelope::check_name("device", address.device));
  return to_proto(address);
}

inline uint32_t to_proto(std::chrono::seconds lifetime) {
  return static_cast<uint32_t>(std::clamp<int64_t>(lifetime.count(), 0, UINT32_MAX));
}

inline MessageId id_from(ByteView bytes) { return MessageId::from(bytes).value_or(MessageId{}); }

inline Result<Sent> to_sent(const MessageId& id, const Result<v1::Acceptance>& acceptance) {
  SMGATE_TRY(acceptance);
  Sent sent{id, from_unix_ms(acceptance->accepted_at_ms()), acceptance->duplicate()};
  for (const v1::Address& device : acceptance->skipped())
    sent.skipped.push_back(from_proto(device));
  return sent;
}

/// A header has room for one addressee, so with two the message would go to only one of them.
inline Status check_addressee(const Outgoing& message) {
  if (message.group.empty()) return envelope::check_name("addressee", message.to);
  if (!message.to.empty() || !message.direct_to_device.empty()) {
    return reason::kBadRequest("A message to a group can name no user and no device.");
  }
  return envelope::check_name("group", message.group);
}

/// Fills in what a Header and a Draft have in common.
template <class HeaderOrDraft>
void describe(const Outgoing& message, const MessageId& id, HeaderOrDraft& out) {
  if (message.group.empty()) {
    out.set_user(message.to);
  } else {
    out.set_group(message.group);
  }
  out.set_message_id(id.copy());
  out.set_metadata(message.metadata);
  out.set_receipt_wanted(message.want_receipt);
  if (message.transient) out.set_delivery_class(v1::DELIVERY_CLASS_TRANSIENT);
}

inline Message to_message(const v1::Header& header, Address mailbox, v1::Role role, Bytes body,
                          std::vector<v1::Attachment> attachments) {
  return {.from = from_proto(header.sender()),
          .to = header.user(),
          .group = header.group(),
          .mailbox = std::move(mailbox),
          .role = role,
          .id = id_from(header.message_id()),
          .body = std::move(body),
          .metadata = header.metadata(),
          .sent_at = from_unix_ms(header.sent_at_ms()),
          .expires_at = from_unix_ms(header.expires_at_ms()),
          .direct = header.suite() == v1::SUITE_SM2_DIRECT,
          .transient = envelope::is_transient(header),
          .attachments = std::move(attachments)};
}

inline Notice to_notice(const v1::Notice& notice, Address mailbox) {
  return {from_proto(notice.recipient()), std::move(mailbox), id_from(notice.message_id()),
          notice.kind()};
}

inline Receipt to_receipt(const v1::Receipt& receipt, Address mailbox) {
  return {from_proto(receipt.recipient()), std::move(mailbox), id_from(receipt.message_id())};
}

}  // namespace smgate::sdk::internal
