#include "gateway/store/rocks/erasure.h"

#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {
namespace {

/// The keys that start with `prefix`.
struct KeyRange {
  Family* family = nullptr;
  Bytes prefix;

  /// Longer than any key, and so after them all.
  Bytes end() const { return prefix + Bytes(64, '\xff'); }
};

std::vector<KeyRange> ranges_of(const Database& database, TenantId tenant) {
  std::vector<KeyRange> ranges{{database.meta(), key::head(tenant)},
                               {database.meta(), key::version(tenant)},
                               {database.meta(), key::records(tenant)}};
  // In every other family a key starts with its tenant.
  for (Family* family : database.families()) {
    if (family != database.meta()) ranges.push_back({family, encode_number(number_of(tenant))});
  }
  return ranges;
}

/// Rewrites the files that hold earlier values of the records whose keys start so.
Status purge(const Database& database, const std::vector<Bytes>& prefixes) {
  SMGATE_ASSIGN(const Database::Hold hold, database.hold_for_writing());
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;

  // A write-ahead log goes only once every family has been flushed.
  rocksdb::Status status = database.db().Flush({}, database.families());
  for (const Bytes& prefix : prefixes) {
    const KeyRange range{database.meta(), prefix};
    const Bytes last = range.end();
    const rocksdb::Slice begin(range.prefix);
    const rocksdb::Slice end(last);
    if (status.ok()) status = database.db().CompactRange(options, range.family, &begin, &end);
  }
  if (status.ok()) return {};
  return compaction_error(status);
}

}  // namespace

void delete_keys_of(const Database& database, TenantId tenant, rocksdb::WriteBatch& batch) {
  for (const KeyRange& range : ranges_of(database, tenant)) {
    batch.DeleteRange(range.family, range.prefix, range.end());
  }
}

Status purge_files_of(const Database& database, TenantId tenant) {
  return purge(database, {key::records(tenant),
                          key::record(kDeployment, RecordKind::kTenant, number_of(tenant))});
}

Status purge_records_of(const Database& database, TenantId tenant, RecordKind kind) {
  return purge(database, {key::records(tenant, kind)});
}

}  // namespace smgate::gateway::rocks
