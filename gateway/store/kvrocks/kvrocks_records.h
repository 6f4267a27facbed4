#pragma once

#include "gateway/store/kvrocks/groups.h"

namespace smgate::gateway::kvrocks {

class KvrocksRecords final : public RecordStore {
 public:
  explicit KvrocksRecords(Groups& groups) : groups_(groups) {}

  Result<uint64_t> version(TenantId tenant) const override;
  Status write(TenantId tenant, uint64_t expected_version,
               const std::vector<RecordChange>& changes) override;
  Status scan_range(TenantId tenant, RecordKind kind, uint64_t first_id, size_t count,
                    const Visitor& visit) const override;
  Result<RecordDelta> changes_since(TenantId tenant, uint64_t version) const override;

 private:
  Groups& groups_;
};

}  // namespace smgate::gateway::kvrocks
