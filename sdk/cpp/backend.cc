#include "sdk/cpp/backend.h"

#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/inbox.h"
#include "sdk/cpp/internal/link.h"
#include "sdk/cpp/internal/listing.h"

namespace smgate::sdk {
namespace {

using internal::from_proto;
using internal::Mail;

Result<v1::Submission> make_draft(const Address& from, const Outgoing& message) {
  if (!message.direct_to_device.empty()) {
    return reason::kWrongCustody("Only a device that holds its own keys can send with SM2 alone.");
  }
  SMGATE_TRY(internal::check_addressee(message));
  SMGATE_ASSIGN(const MessageId id, make_message_id(message.id));
  v1::Submission submission;
  v1::Draft& draft = *submission.mutable_draft();
  SMGATE_ASSIGN(*draft.mutable_sender(), internal::to_checked_proto(from));
  internal::describe(message, id, draft);
  draft.set_plaintext(message.body);
  draft.mutable_attachments()->Add(message.attachments.begin(), message.attachments.end());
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
    SMGATE_TRY(internal::find_held_device(*users[i], mailboxes[i].device));
  }
  return {};
}

Mail unpack(const v1::Delivery& delivery) {
  Address mailbox = from_proto(delivery.mailbox());
  if (delivery.has_opened()) {
    const v1::OpenedMessage& opened = delivery.opened();
    return {internal::to_message(opened.header(), std::move(mailbox), delivery.role(),
                                 opened.plaintext(),
                                 {opened.attachments().begin(), opened.attachments().end()}),
            opened.receipt()};
  }
  if (delivery.has_receipt()) return {internal::to_receipt(delivery.receipt(), std::move(mailbox))};
  return internal::unsealed(delivery, std::move(mailbox));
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
                        const Until& until, const FeedOptions& options) const {
  if (!options.name.empty() && !(handlers.on_message && handlers.on_receipt &&
                                 handlers.on_unreadable && handlers.on_notice)) {
    return reason::kBadRequest("Unhandled mail would block a named feed; set all four handlers.");
  }
  SMGATE_TRY(check_held(directory(), mailboxes));
  Feed feed(connection_, mailboxes, until.stop, options);
  const auto open = [](internal::Deliveries deliveries) {
    std::vector<Mail> mail;
    for (const v1::Delivery& delivery : deliveries) mail.push_back(unpack(delivery));
    return mail;
  };
  return internal::Inbox(open, handlers, nullptr).receive(feed, until);
}

Status Backend::watch_mail(const std::vector<Address>& mailboxes,
                           const std::function<Status(const Address&, uint32_t)>& on_waiting,
                           const Until& until) const {
  v1::WatchMailRequest request;
  for (const Address& mailbox : mailboxes) {
    SMGATE_ASSIGN(*request.add_mailboxes(), internal::to_checked_proto(mailbox));
  }
  v1::WatchMailResponse news;
  const auto take = [&]() -> Result<bool> {
    for (const v1::WaitingMail& waiting : news.waiting()) {
      if (until.stop.stop_requested()) break;
      SMGATE_TRY(on_waiting(from_proto(waiting.mailbox()), waiting.messages()));
    }
    return news.caught_up();
  };
  return internal::Caller(connection_).watch("RelayService/WatchMail", request, news, take, until);
}

}  // namespace smgate::sdk
