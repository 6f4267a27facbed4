#pragma once

#include "gateway/relay/mail.h"

namespace smgate::gateway {

/// What must be kept of a delivery in order to tell its sender what became of it.
struct ReturnRoute {
  MailboxId sender{};
  DeviceRef recipient;
  envelope::MessageId message_id{};
  std::optional<engine::Digest> receipt_hash;  ///< Absent if it asks for no receipt.
};

/// What is kept of a delivery until it is acknowledged.
struct Outstanding {
  MailboxId mailbox{};
  std::optional<ReturnRoute> route{};  ///< Only of an envelope for one of its recipients.
  bool unopened = false;               ///< The gateway holds the key, and it did not work.

  static Outstanding of(const Posted& posted);
};

/// About what an acknowledgement, or the news of one, costs in memory and on disk.
inline constexpr size_t kAckBytes = 512;

/// An acknowledgement on its way to the store.
struct Settlement {
  Sequence sequence = 0;
  MailboxId mailbox{};
  /// A receipt or a notice. Its mail is null if there is none. The store gives it its sequence.
  Posted answer{};
};

struct AckJob {
  const v1::Ack* ack = nullptr;
  Outstanding delivery;
  Status status{};
};

/// Checks the receipts of the jobs that have not failed already, and makes a letter of each good
/// one, and of each failure to open. Returns a settlement for every job whose status is still ok.
std::vector<Settlement> settle(const Context& context, const Tenant& tenant,
                               std::span<AckJob> jobs);

/// Settlements that remove expired mail, each with a notice for its sender if one is due.
std::vector<Settlement> settle_expired(const Context& context, const Tenant& tenant,
                                       std::span<const MailItem> items);

}  // namespace smgate::gateway
