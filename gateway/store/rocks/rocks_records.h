#pragma once

#include "gateway/store/rocks/group_commit.h"

namespace smgate::gateway::rocks {

class RocksRecords final : public RecordStore {
 public:
  RocksRecords(Database& database, GroupCommit& commits) : database_(database), commits_(commits) {}

  Result<uint64_t> version(TenantId tenant) const override;
  Status write(TenantId tenant, uint64_t expected_version,
               const std::vector<RecordChange>& changes) override;
  Status scan_range(TenantId tenant, RecordKind kind, uint64_t first_id, size_t count,
                    const Visitor& visit) const override;

 private:
  Database& database_;
  GroupCommit& commits_;
};

/// DIRECTORY_CHANGED unless the tenant's records are at `expected`.
Status check_version(const Database& database, TenantId tenant, uint64_t expected);

}  // namespace smgate::gateway::rocks
