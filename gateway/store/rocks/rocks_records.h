#pragma once

#include "gateway/store/rocks/group_commit.h"
#include "gateway/store/rocks/versions.h"

namespace smgate::gateway::rocks {

class RocksRecords final : public RecordStore {
 public:
  RocksRecords(Database& database, GroupCommit& commits, Versions& versions)
      : database_(database), commits_(commits), versions_(versions) {}

  Result<uint64_t> version(TenantId tenant) const override;
  Status write(TenantId tenant, uint64_t expected_version,
               const std::vector<RecordChange>& changes) override;
  Status scan_range(TenantId tenant, RecordKind kind, uint64_t first_id, size_t count,
                    const Visitor& visit) const override;

 private:
  Database& database_;
  GroupCommit& commits_;
  Versions& versions_;
};

}  // namespace smgate::gateway::rocks
