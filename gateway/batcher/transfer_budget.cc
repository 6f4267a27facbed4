#include "gateway/batcher/transfer_budget.h"

#include "gateway/refusals.h"

namespace smgate::gateway {

Result<TransferBudget::Lease> TransferBudget::take(TenantId tenant, MailboxId device,
                                                   uint64_t bytes) const {
  const auto has_reached = [](const auto& accounts, auto owner, uint64_t limit) {
    const auto found = accounts.find(owner);
    return found != accounts.end() && found->second >= limit;
  };
  {
    const std::scoped_lock lock(ledger_->mutex);
    if (has_reached(ledger_->devices, device, device_bytes_)) {
      return overloaded("of this device's chunks in progress");
    }
    if (has_reached(ledger_->tenants, tenant, tenant_bytes_)) {
      return overloaded("of this tenant's chunks in progress");
    }
    ledger_->tenants[tenant] += bytes;
    ledger_->devices[device] += bytes;
  }
  return Lease(ledger_.get(), [=, ledger = ledger_](const void* /*unowned*/) {
    const std::scoped_lock lock(ledger->mutex);
    const auto repay = [&](auto& accounts, auto owner) {
      accounts[owner] -= bytes;
      if (accounts[owner] == 0) accounts.erase(owner);
    };
    repay(ledger->tenants, tenant);
    repay(ledger->devices, device);
  });
}

}  // namespace smgate::gateway
