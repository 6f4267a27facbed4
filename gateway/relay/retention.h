#pragma once

#include <stop_token>

#include "gateway/relay/relay.h"

namespace smgate::gateway {

/// Forgets the message ids that have left the replay window, drops mail and attachments that have
/// expired or whose owner has been deleted, and frees their space. One thread at a time may use it.
///
/// None of that can be undone, so it does not take the wall clock's word at once. When that clock
/// leaps ahead, as it also seems to after the gateway has been off, retention keeps its own time
/// for a day, and follows only if the leap has lasted.
class Retention {
 public:
  Retention(const Context& context, const Tenants& tenants, Relay& relay);

  /// `elapsed` is the time since the last call, by a clock that cannot be set. Blocks.
  void enforce(std::chrono::milliseconds elapsed, const std::stop_token& stop = {});

 private:
  /// The last time that an earlier run is known to have trusted.
  Result<Time> last_trusted_time() const;
  Status keep_time(std::chrono::milliseconds elapsed);
  Status forget(const std::stop_token& stop) const;
  /// Whether there is more to do for the tenant.
  Result<bool> sweep(const TenantRef& tenant, const std::stop_token& stop) const;
  Status sweep_attachments(const Tenant& tenant, const std::stop_token& stop) const;
  /// Removes all that the query finds.
  Status discard(const TenantRef& tenant, MailQuery query, const std::stop_token& stop) const;

  const Context& context_;
  const Tenants& tenants_;
  Relay& relay_;
  Time last_seen_;
  Time trusted_now_{};  ///< Zero until the first sweep.
  std::chrono::milliseconds doubted_for_{};
};

}  // namespace smgate::gateway
