#include "sdk/cpp/internal/inbox.h"

#include "envelope/errors.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/link.h"

namespace smgate::sdk::internal {
namespace {

v1::Ack make_ack(const v1::Delivery& delivery, Mail& mail) {
  v1::Ack ack;
  *ack.mutable_position() = delivery.position();
  ack.set_receipt(std::move(mail.receipt));
  ack.set_cannot_open(std::holds_alternative<Unreadable>(mail.content) &&
                      (delivery.has_envelope() || delivery.has_error()));
  return ack;
}

}  // namespace

Mail unsealed(const v1::Delivery& delivery, Address mailbox) {
  if (delivery.has_notice()) return {to_notice(delivery.notice(), std::move(mailbox))};
  return {Unreadable{
      .mailbox = std::move(mailbox),
      .error = delivery.has_error()
                   ? envelope::from_proto(delivery.error())
                   : reason::kUnsupportedVersion("The mail is of a kind that this SDK does not "
                                                 "know; upgrade it.")}};
}

Result<bool> Inbox::handle(const Message& message) {
  const SeenIds::Key key = seen_ != nullptr ? seen_->key_of(message) : SeenIds::Key{};
  if (seen_ == nullptr || !seen_->contains(key)) {
    if (!handlers_.on_message) return false;
    SMGATE_TRY(handlers_.on_message(message));
  }
  if (seen_ != nullptr) seen_->add(key, message);
  return true;
}

Result<bool> Inbox::handle(const Receipt& receipt) const {
  if (!handlers_.on_receipt) return false;
  SMGATE_TRY(handlers_.on_receipt(receipt));
  return true;
}

Result<bool> Inbox::handle(const Unreadable& unreadable) const {
  if (!handlers_.on_unreadable) return false;
  SMGATE_TRY(handlers_.on_unreadable(unreadable));
  return !unreadable.kept;
}

Result<bool> Inbox::handle(const Notice& notice) const {
  if (!handlers_.on_notice) return false;
  SMGATE_TRY(handlers_.on_notice(notice));
  return true;
}

Inbox::Outcome Inbox::hand_over(Deliveries deliveries, const std::stop_token& stop) {
  Result<std::vector<Mail>> batch = open_(deliveries);
  if (!batch) return {{}, batch.error()};
  Outcome outcome;
  for (size_t i = 0; i < deliveries.size() && outcome.status && !stop.stop_requested(); ++i) {
    Mail& mail = (*batch)[i];
    const Result<bool> done =
        std::visit([this](const auto& content) { return handle(content); }, mail.content);
    if (!done) {
      handler_failed_ = true;
      outcome.status = done.error();
    } else if (*done && deliveries[i].has_position()) {
      outcome.acks.push_back(make_ack(deliveries[i], mail));
    }
  }
  // Once it is acknowledged, only this record stops a gateway from playing a message again.
  if (seen_ != nullptr) {
    if (Status saved = seen_->save(); !saved) return {{}, std::move(saved)};
  }
  return outcome;
}

Result<bool> Inbox::take_next(Feed& feed, const Until& until) {
  SMGATE_ASSIGN(v1::SubscribeResponse response, feed.next(until.deadline));
  connected_once_ = true;
  if (!response.ack_failures().empty()) {
    return envelope::from_proto(response.ack_failures(0).error());
  }
  if (response.deliveries().empty()) return response.caught_up();

  const std::vector<v1::Delivery> deliveries(
      std::make_move_iterator(response.mutable_deliveries()->begin()),
      std::make_move_iterator(response.mutable_deliveries()->end()));
  Outcome outcome = hand_over(deliveries, until.stop);
  for (v1::Ack& ack : outcome.acks) feed.acknowledge(std::move(ack));
  SMGATE_TRY(outcome.status);
  // Mail that stays unacknowledged would fill the window and block what is behind it.
  size_t durable = 0;
  const v1::Position* last = nullptr;
  for (const v1::Delivery& delivery : deliveries) {
    if (!delivery.has_position()) continue;
    ++durable;
    last = &delivery.position();
  }
  if (outcome.acks.size() < durable && !until.stop.stop_requested()) {
    SMGATE_TRY(feed.skip_past(*last));
  }
  return response.caught_up();
}

Status Inbox::receive(Feed& feed, const Until& until) {
  while (!until.stop.stop_requested() && Deadline::clock::now() < until.deadline) {
    const Result<bool> caught_up = take_next(feed, until);
    if (caught_up) {
      if (*caught_up && until.caught_up) break;
    } else if (handler_failed_ || !is_transient(caught_up.error())) {
      // What was handled before the failure is still worth acknowledging.
      static_cast<void>(feed.settle());
      return caught_up.error();
    } else if (until.caught_up || !connected_once_) {
      return caught_up.error();
    } else {
      feed.restart();
    }
  }
  return feed.settle();
}

}  // namespace smgate::sdk::internal
