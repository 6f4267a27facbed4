#include "sdk/cpp/backend.h"

#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/inbox.h"

namespace smgate::sdk {
namespace {

using internal::from_proto;
using internal::Mail;

Result<v1::Submission> make_draft(const Address& from, const Outgoing& message) {
  if (!message.direct_to_device.empty()) {
    return reason::kWrongCustody("Only a device that holds its own keys can send with SM2 alone.");
  }
  SMGATE_TRY(envelope::check_name("addressee", message.to));
  SMGATE_ASSIGN(const MessageId id, make_message_id(message.id));
  v1::Submission submission;
  v1::Draft& draft = *submission.mutable_draft();
  SMGATE_ASSIGN(*draft.mutable_sender(), internal::to_checked_proto(from));
  draft.set_user(message.to);
  draft.set_message_id(id.copy());
  draft.set_plaintext(message.body);
  draft.set_metadata(message.metadata);
  draft.set_receipt_wanted(message.want_receipt);
  // Left out by default, so that sending the same message again later is the same request.
  if (message.lifetime) draft.set_expires_at_ms(to_unix_ms(system_time() + *message.lifetime));
  return submission;
}

/// Acknowledging another kind of mailbox would take receipts from the one device that can check
/// them.
Status check_held(const Directory& directory, const std::vector<Address>& mailboxes) {
  if (mailboxes.empty()) return reason::kBadRequest("Name at least one mailbox to receive from.");
  std::vector<std::string> ids;
  ids.reserve(mailboxes.size());
  for (const Address& mailbox : mailboxes) ids.push_back(mailbox.user);
  const std::vector<Result<v1::User>> users = directory.look_up(ids);
  for (size_t i = 0; i < users.size(); ++i) {
    SMGATE_TRY(users[i]);
    const auto& devices = users[i]->devices();
    const auto device = std::ranges::find(devices, mailboxes[i].device, &v1::Device::name);
    if (device == devices.end()) {
      return reason::kUnknownDevice("There is no device " + to_string(mailboxes[i]) + ".");
    }
    if (device->custody() != v1::CUSTODY_GATEWAY) {
      return reason::kWrongCustody(to_string(mailboxes[i]) +
                                   " holds its own keys, so only it can open its mail.");
    }
  }
  return {};
}

Mail unpack(const v1::Delivery& delivery) {
  Address mailbox = from_proto(delivery.mailbox());
  if (delivery.has_opened()) {
    const v1::OpenedMessage& opened = delivery.opened();
    return {internal::to_message(opened.header(), std::move(mailbox), opened.plaintext()),
            opened.receipt()};
  }
  if (delivery.has_receipt()) return {internal::to_receipt(delivery.receipt(), std::move(mailbox))};
  return {internal::unexpected(delivery)};
}

}  // namespace

std::vector<Result<Sent>> Backend::send(const Address& from,
                                        std::span<const Outgoing> messages) const {
  std::vector<Result<Sent>> results(messages.size(), Sent{});
  Outbox outbox(connection_);
  for (size_t i = 0; i < messages.size(); ++i) {
    const Result<v1::Submission> submission = make_draft(from, messages[i]);
    if (!submission) {
      results[i] = submission.error();
      continue;
    }
    const MessageId id = internal::id_from(submission->draft().message_id());
    outbox.add(*submission, [&result = results[i], id](const Result<v1::Acceptance>& acceptance) {
      result = internal::to_sent(id, acceptance);
    });
  }
  outbox.flush();
  return results;
}

Result<Sent> Backend::send(const Address& from, const Outgoing& message) const {
  return std::move(send(from, std::span(&message, 1)).front());
}

Status Backend::receive(const std::vector<Address>& mailboxes, const Handlers& handlers,
                        const Until& until) const {
  SMGATE_TRY(check_held(directory(), mailboxes));
  Feed feed(connection_, mailboxes, until.stop);
  const auto open = [](internal::Deliveries deliveries) {
    std::vector<Mail> mail;
    for (const v1::Delivery& delivery : deliveries) mail.push_back(unpack(delivery));
    return mail;
  };
  return internal::Inbox(open, handlers, nullptr).receive(feed, until);
}

}  // namespace smgate::sdk
