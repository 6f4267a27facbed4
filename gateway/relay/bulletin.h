#pragma once

#include "gateway/cluster/news.h"
#include "gateway/relay/mail.h"

namespace smgate::gateway {

/// What one commit to a shared store did, be it this gateway's or another's.
struct Bulletin {
  uint64_t number = 0;  ///< Zero if it changed nothing in the store.
  /// It used the sequences after the one, up to the other.
  Sequence after = 0;
  Sequence head = 0;

  /// Its deliveries, if it is this gateway's. Of another's, only their mailboxes are known.
  std::optional<std::vector<Posted>> posted;
  std::vector<MailboxId> mailboxes;

  std::vector<std::pair<MailboxId, Sequence>> settled;
  /// Each with the sequence of the delivery that it must not overtake.
  std::vector<std::pair<Sequence, Posted>> transients;

  /// It takes the message's bytes.
  static Bulletin of(const Context& context, const Tenant& tenant, news::News& message);

  /// Tells the other gateways of one of this gateway's, unless there is nothing to tell.
  void send(const Context& context, const Tenant& tenant) const;
};

}  // namespace smgate::gateway
