#pragma once

#include "gateway/relay/mail.h"

namespace smgate::gateway {

/// What must be kept of a delivery in order to check its receipt and send it back.
struct ReceiptRoute {
  MailboxId sender{};
  DeviceRef recipient;
  envelope::MessageId message_id{};
  engine::Digest receipt_hash{};
};

/// What is kept of a delivery until it is acknowledged.
struct Outstanding {
  MailboxId mailbox{};
  std::optional<ReceiptRoute> route;  ///< Absent if it asks for no receipt.

  static Outstanding of(const Posted& posted);
};

/// An acknowledgement on its way to the store.
struct Settlement {
  Sequence sequence = 0;
  MailboxId mailbox{};
  Posted receipt;  ///< Its mail is null if there is none. The store gives it its sequence.
};

struct AckJob {
  const v1::Ack* ack = nullptr;
  Outstanding delivery;
  Status status{};
};

/// Checks the receipts of the jobs that have not failed already, and makes a letter of each good
/// one. Returns a settlement for every job whose status is still ok.
std::vector<Settlement> settle(const Context& context, const Tenant& tenant,
                               std::span<AckJob> jobs);

}  // namespace smgate::gateway
