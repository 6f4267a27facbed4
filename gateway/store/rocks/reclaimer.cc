#include "gateway/store/rocks/reclaimer.h"

#include <rocksdb/metadata.h>

namespace smgate::gateway::rocks {
namespace {

/// Compaction may rewrite every live byte, so it waits until it frees one for every so many.
constexpr uint64_t kLiveBytesPerFreed = 4;
/// Less is not worth the flush. A busy store is about to make more, and to flush anyway.
constexpr uint64_t kLeastWasteIfIdle = uint64_t{1} << 20;
constexpr uint64_t kLeastWasteIfBusy = uint64_t{64} << 20;
/// An idle store is tidied even of a few bytes, but each run earns only this much writing for that.
constexpr uint64_t kTidyingPerRun = uint64_t{2} << 20;

/// The keys that end one table of the last level and start the next. RocksDB moves such tables down
/// as if they did not overlap, so a value stays beside the deletion that hides it.
std::vector<Bytes> split_keys(const rocksdb::ColumnFamilyMetaData& tables) {
  const std::vector<rocksdb::SstFileMetaData>& last = tables.levels.back().files;
  std::vector<Bytes> keys;
  for (size_t i = 1; i < last.size(); ++i) {
    if (last[i - 1].largestkey == last[i].smallestkey) keys.push_back(last[i].smallestkey);
  }
  return keys;
}

rocksdb::Status compact_fully(rocksdb::DB& db, Family* family,
                              rocksdb::CompactRangeOptions options) {
  rocksdb::Status status = db.CompactRange(options, family, nullptr, nullptr);
  rocksdb::ColumnFamilyMetaData tables;
  db.GetColumnFamilyMetaData(family, &tables);
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  for (const rocksdb::Slice key : split_keys(tables)) {
    if (status.ok()) status = db.CompactRange(options, family, &key, &key);
  }
  return status;
}

}  // namespace

Status Reclaimer::run(uint64_t live_bytes, const std::stop_token& stop) {
  SMGATE_ASSIGN(const Database::Hold hold, database_.hold_for_writing());
  uint64_t ids = 0;
  database_.db().GetIntProperty(database_.ids(), rocksdb::DB::Properties::kLiveSstFilesSize, &ids);
  room_to_merge_ = ids;
  debt_ -= std::min(debt_, kTidyingPerRun);
  const LogState log = log_state();
  const bool idle = log == std::exchange(last_, log);
  if (log.settled) return {};

  if (idle && debt_ == 0) {
    SMGATE_TRY(compact(database_.families(), stop));
    database_.db().GetAggregatedIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &debt_);
    return {};
  }
  const uint64_t worthwhile =
      std::max(live_bytes / kLiveBytesPerFreed, idle ? kLeastWasteIfIdle : kLeastWasteIfBusy);
  if (log.table_bytes + database_.write_ahead_bytes() < live_bytes + worthwhile) return {};
  return compact({database_.log(), database_.index()}, stop);
}

Reclaimer::LogState Reclaimer::log_state() const {
  LogState log;
  database_.db().GetIntProperty(database_.log(), rocksdb::DB::Properties::kNumEntriesActiveMemTable,
                                &log.buffered_entries);
  rocksdb::ColumnFamilyMetaData tables;
  database_.db().GetColumnFamilyMetaData(database_.log(), &tables);
  log.table_bytes = tables.size;
  log.settled = log.buffered_entries == 0 &&
                tables.levels.back().files.size() == tables.file_count &&
                split_keys(tables).empty();
  return log;
}

Status Reclaimer::compact(const std::vector<Family*>& families, const std::stop_token& stop) const {
  std::atomic<bool> cancelled = false;
  const std::stop_callback on_stop(stop, [&] { cancelled = true; });
  rocksdb::CompactRangeOptions options;
  options.canceled = &cancelled;

  // A write-ahead log goes only once every family has been flushed.
  rocksdb::Status status = database_.db().Flush({}, database_.families());
  for (Family* family : families) {
    if (status.ok()) status = compact_fully(database_.db(), family, options);
  }
  if (status.ok() || cancelled) return {};
  return compaction_error(status);
}

}  // namespace smgate::gateway::rocks
