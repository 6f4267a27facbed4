#pragma once

#include <span>
#include <variant>
#include <vector>

#include "sdk/cpp/feed.h"
#include "sdk/cpp/internal/seen_ids.h"

namespace smgate::sdk::internal {

using Deliveries = std::span<const v1::Delivery>;

/// What one delivery turned out to be.
struct Mail {
  std::variant<Message, Receipt, Unreadable, Notice> content;
  Bytes receipt{};  ///< To acknowledge it with.
};

/// For a delivery that holds neither a message nor a receipt: a notice, the gateway's report of
/// damage, or something of a kind that the reader cannot use.
Mail unsealed(const v1::Delivery& delivery, Address mailbox);

/// Hands mail to the application, and acknowledges what it has handled and nothing else.
class Inbox {
 public:
  /// Gives one Mail for each delivery.
  using Open = std::function<Result<std::vector<Mail>>(Deliveries)>;

  /// With `seen`, a message that it holds is acknowledged without being handed over.
  Inbox(Open open, const Handlers& handlers, SeenIds* seen)
      : open_(std::move(open)), handlers_(handlers), seen_(seen) {}

  /// What became of a batch. Even after an error, `acks` are for mail that was handled.
  struct Outcome {
    std::vector<v1::Ack> acks;
    Status status;
  };
  Outcome hand_over(Deliveries deliveries, const std::stop_token& stop = {});

  Status receive(Feed& feed, const Until& until);

 private:
  /// Whether to acknowledge it.
  Result<bool> handle(const Message& message);
  Result<bool> handle(const Receipt& receipt) const;
  Result<bool> handle(const Unreadable& unreadable) const;
  Result<bool> handle(const Notice& notice) const;

  /// Whether the feed has caught up.
  Result<bool> take_next(Feed& feed, const Until& until);

  Open open_;
  const Handlers& handlers_;
  SeenIds* seen_;
  bool connected_once_ = false;
  bool handler_failed_ = false;
};

}  // namespace smgate::sdk::internal
