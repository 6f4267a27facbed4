#pragma once

#include "envelope/open.h"
#include "gateway/directory/tenant.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::gateway {

/// A delivery to a device in gateway custody, whose caller may read that device's mail.
struct OpeningJob {
  const Tenant* tenant = nullptr;
  const Device* reader = nullptr;
  const v1::Header* header = nullptr;
  v1::Delivery* delivery = nullptr;
};

/// Replaces each delivery's envelope with the message inside it, or else with one error that is the
/// same for every cause.
///
/// Signatures are not verified a second time. Admission verified each against its digest, which has
/// since been in memory or sealed under the tenant's key, and the digest is checked again here.
void open_deliveries(const Context& context, std::span<const OpeningJob> jobs);

/// Moves out what an envelope that has passed every check gives a reader in that role.
void take_message(envelope::OpenJob& opened, v1::Role role, v1::OpenedMessage& message);

}  // namespace smgate::gateway
