#include "gateway/store/rocks/id_tiers.h"

#include <rocksdb/metadata.h>

#include <algorithm>
#include <climits>

namespace smgate::gateway::rocks {
namespace {

/// A flush leaves its table in level 0, and a merge gives its run a level of its own.
unsigned count_merged_runs(const Database& database) {
  rocksdb::ColumnFamilyMetaData tables;
  database.db().GetColumnFamilyMetaData(database.ids(), &tables);
  return static_cast<unsigned>(std::ranges::count_if(
      tables.levels, [](const auto& level) { return level.level > 0 && !level.files.empty(); }));
}

}  // namespace

Status confine_next_merge(const Database& database) {
  SMGATE_ASSIGN(const Database::Hold hold, database.hold_for_writing());
  const rocksdb::Options now = database.db().GetOptions(database.ids());
  const auto runs = static_cast<unsigned>(now.level0_file_num_compaction_trigger);
  const unsigned merged = count_merged_runs(database);

  rocksdb::CompactionOptionsUniversal rule;  // By size, which is how merged runs are merged again.
  if (merged + now.compaction_options_universal.min_merge_width <= runs) {
    rule.max_merge_width = runs - merged;
    rule.size_ratio = UINT_MAX;
  }
  // Commits wait while RocksDB saves its options.
  if (rule.max_merge_width == now.compaction_options_universal.max_merge_width) return {};
  const rocksdb::Status status = database.db().SetOptions(
      database.ids(),
      {{"compaction_options_universal.max_merge_width", std::to_string(rule.max_merge_width)},
       {"compaction_options_universal.size_ratio", std::to_string(rule.size_ratio)}});
  if (status.ok()) return {};
  return compaction_error(status);
}

}  // namespace smgate::gateway::rocks
