#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/result.h"
#include "gateway/store/ids.h"

namespace smgate::gateway {

/// Bounds the chunks that are in memory, for each tenant and for each device. A call is let in
/// whole while both are under their limits. Thread-safe.
class TransferBudget {
 public:
  /// The bytes are counted until the last copy of this goes, which may be after the budget has.
  using Lease = std::shared_ptr<const void>;

  TransferBudget(uint64_t tenant_bytes, uint64_t device_bytes)
      : tenant_bytes_(tenant_bytes), device_bytes_(device_bytes) {}

  /// Fails with OVERLOADED.
  Result<Lease> take(TenantId tenant, MailboxId device, uint64_t bytes) const;

 private:
  struct Ledger {
    std::mutex mutex;  ///< Guards the two below, which have no zeros.
    std::unordered_map<TenantId, uint64_t> tenants;
    std::unordered_map<MailboxId, uint64_t> devices;
  };

  const uint64_t tenant_bytes_;
  const uint64_t device_bytes_;
  const std::shared_ptr<Ledger> ledger_ = std::make_shared<Ledger>();
};

}  // namespace smgate::gateway
