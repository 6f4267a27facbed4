#pragma once

#include "gateway/store/kvrocks/groups.h"

namespace smgate::gateway::kvrocks {

/// Mail in Kvrocks. The script decides each commit, so quotas and ids hold across gateways.
class KvrocksMail final : public MailStore {
 public:
  explicit KvrocksMail(Groups& groups) : groups_(groups) {}

  uint64_t epoch() const override { return groups_.epoch(); }
  Sequence head(TenantId tenant) const override { return groups_.last_state(tenant).mark.head; }
  void commit(TenantId tenant, std::shared_ptr<const MailBatch> batch,
              Completion<MailResult> done) override;
  Result<MailPage> read(TenantId tenant, const MailQuery& query) const override;
  Result<std::vector<Depth>> depths(
      TenantId tenant, const std::optional<std::vector<MailboxId>>& mailboxes) const override;
  uint64_t stored_bytes(TenantId tenant) const override {
    return groups_.last_state(tenant).mail_bytes;
  }
  void sweep(TenantId tenant, Time now, Completion<SweepResult> done) override;

  /// Each group has a floor of its own, and this is the highest.
  Time purge_floor() const override;
  /// Succeeds if any group's does, so that a dead group does not stop the sweep of the rest.
  void raise_purge_floor(Time floor, Completion<void> done) override;

 private:
  Groups& groups_;
  mutable std::mutex floor_mutex_;
  Time raised_to_{};
};

}  // namespace smgate::gateway::kvrocks
