#include "gateway/store/rocks/dead_tables.h"

#include <rocksdb/db.h>

#include <unordered_set>
#include <utility>

#include "gateway/store/rocks/gentle_files.h"

namespace smgate::gateway::rocks {
namespace {

std::unordered_set<uint64_t> live_table_numbers(rocksdb::DB& db,
                                                rocksdb::ColumnFamilyHandle* family) {
  rocksdb::ColumnFamilyMetaData live;
  db.GetColumnFamilyMetaData(family, &live);
  std::unordered_set<uint64_t> numbers;
  for (const rocksdb::LevelMetaData& level : live.levels) {
    for (const rocksdb::SstFileMetaData& table : level.files) numbers.insert(table.file_number);
  }
  return numbers;
}

/// Whether nothing can be using a table that had left the family before this call. A reader would
/// hold an older version, and a checkpoint stops deletions until it has made its links.
bool uses_only_live_tables(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family) {
  uint64_t versions = 0;
  uint64_t may_delete = 0;  // As its name says. RocksDB's header has its meaning backwards.
  db.GetIntProperty(family, rocksdb::DB::Properties::kNumLiveVersions, &versions);
  db.GetIntProperty(family, rocksdb::DB::Properties::kIsFileDeletionsEnabled, &may_delete);
  return versions == 1 && may_delete != 0;
}

}  // namespace

void DeadTables::empty_out(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family,
                           const std::stop_token& stop) {
  std::vector<Table> dead = take(family->GetID());
  if (dead.empty()) return;
  uint64_t first_kept = UINT64_MAX;
  db.GetIntProperty(rocksdb::DB::Properties::kMinObsoleteSstNumberToKeep, &first_kept);
  // A compaction that failed, or that only moved a table down a level, has left its inputs live.
  std::erase_if(dead, [&, live = live_table_numbers(db, family)](const Table& table) {
    return table.number < first_kept || live.contains(table.number);
  });

  if (uses_only_live_tables(db, family)) {
    std::erase_if(dead, [&](const Table& table) {
      return !stop.stop_requested() && empty_gently(table.path);
    });
  }
  const std::scoped_lock lock(mutex_);
  std::vector<Table>& waiting = tables_[family->GetID()];
  waiting.insert(waiting.end(), dead.begin(), dead.end());
}

void DeadTables::OnCompactionCompleted(rocksdb::DB* /*db*/, const rocksdb::CompactionJobInfo& job) {
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < job.input_files.size(); ++i) {
    tables_[job.cf_id].push_back({job.input_file_infos[i].file_number, job.input_files[i]});
  }
}

std::vector<DeadTables::Table> DeadTables::take(uint32_t family) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(tables_[family], {});
}

}  // namespace smgate::gateway::rocks
