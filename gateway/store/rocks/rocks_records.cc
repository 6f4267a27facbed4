#include "gateway/store/rocks/rocks_records.h"

#include "base/await.h"
#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {

Result<uint64_t> RocksRecords::version(TenantId tenant) const {
  return database_.number(key::version(tenant));
}

Status RocksRecords::write(TenantId tenant, uint64_t expected_version,
                           const std::vector<RecordChange>& changes) {
  const auto stage = [&](rocksdb::WriteBatch& batch) -> Status {
    SMGATE_TRY(versions_.advance(tenant, expected_version, batch));
    for (const RecordChange& change : changes) {
      const Bytes record_key = key::record(tenant, change.kind, change.id);
      if (change.value) {
        batch.Put(database_.meta(), record_key, *change.value);
      } else {
        batch.Delete(database_.meta(), record_key);
      }
    }
    return {};
  };
  size_t bytes = 0;
  for (const RecordChange& change : changes) bytes += change.value ? change.value->size() : 0;
  return await<Status>([&](const auto& done) { commits_.append({tenant, stage, done, bytes}); });
}

Status RocksRecords::scan_range(TenantId tenant, RecordKind kind, uint64_t first_id, size_t count,
                                const Visitor& visit) const {
  SMGATE_ASSIGN(const Database::Hold hold, database_.hold());
  return database_.scan(
      database_.meta(), key::records(tenant, kind),
      [&](ByteView id, ByteView value) { return visit(ByteReader(id).u64(), value); },
      key::record(tenant, kind, first_id), count);
}

}  // namespace smgate::gateway::rocks
