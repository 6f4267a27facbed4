#pragma once

#include "gateway/directory/access.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::gateway {

/// A message from a device in gateway custody, whose caller may act as that device.
struct DraftJob {
  const Tenant* tenant = nullptr;
  const Device* sender = nullptr;
  const v1::Draft* draft = nullptr;

  engine::Digest request_hash{};  ///< The same for a retry. Set even if sealing fails.
  Status status{};
  v1::Header header;  ///< Has the send time and the class even if sealing fails.
  v1::Envelope envelope;
};

/// Tells how many capsules one tenant's drafts will get, closely enough to budget for them. It
/// remembers the size of each group, so keep it no longer than one request.
class FanOut {
 public:
  explicit FanOut(const Tenant& tenant) : directory_(tenant.directory()) {}

  size_t of(const v1::Draft& draft);

 private:
  size_t devices_of(std::string_view user) const;

  const Directory& directory_;
  std::unordered_map<std::string, size_t> groups_;
};

Status check_message_size(const Config::Limits& limits, size_t message_bytes);

/// The sender, if the draft is well formed and the caller may have it sealed.
Result<DeviceRef> check_draft(const Config::Limits& limits, const Caller& caller,
                              const v1::Draft& draft);

/// Seals and signs drafts as their senders' own SDKs would have.
void seal_drafts(const Context& context, Time now, std::span<DraftJob> jobs);

}  // namespace smgate::gateway
