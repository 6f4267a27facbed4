#pragma once

#include "gateway/directory/tenant.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::gateway {

/// A message from a device in gateway custody, whose caller may act as that device.
struct DraftJob {
  const Tenant* tenant = nullptr;
  const Device* sender = nullptr;
  const v1::Draft* draft = nullptr;

  engine::Digest request_hash{};  ///< The same for a retry. Set even if sealing fails.
  Status status{};
  v1::Header header;
  v1::Envelope envelope;
};

/// Seals and signs drafts as their senders' own SDKs would have.
void seal_drafts(const Context& context, Time now, std::span<DraftJob> jobs);

}  // namespace smgate::gateway
