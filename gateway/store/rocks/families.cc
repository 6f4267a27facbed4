#include "gateway/store/rocks/families.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <climits>

#include "gateway/store/rocks/unsorted_buffer.h"

namespace smgate::gateway::rocks {
namespace {

/// Few shards, so that each has room for filters beside its part of the write buffers.
constexpr int kCacheShardBits = 3;
constexpr size_t kMostBufferBytes = size_t{16} << 20;

size_t id_block_bytes(const RocksOptions& options) { return options.cache_bytes / 24; }

/// Lets the search for a key's place in a write buffer start where the tenant's last key went.
class TenantOfKey final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "smgate.TenantOfKey"; }

  /// Not the bare tenant that starts a deleted range, whose hint RocksDB would confuse with theirs.
  bool InDomain(const rocksdb::Slice& key) const override { return key.size() > sizeof(TenantId); }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), sizeof(TenantId)};
  }
};

rocksdb::ColumnFamilyOptions tune_for_log(rocksdb::ColumnFamilyOptions family) {
  // A bundle that is acknowledged while still in the write buffer never reaches a table file.
  family.write_buffer_size *= 4;
  // So that freeing space works within the disk's reserve.
  family.max_compaction_bytes = uint64_t{256} << 20;
  return family;
}

/// Ids are random, are written once, and are seldom read, since KnownIds rules the new ones out.
rocksdb::ColumnFamilyOptions tune_for_ids(rocksdb::ColumnFamilyOptions family,
                                          rocksdb::BlockBasedTableOptions table,
                                          size_t block_bytes) {
  // Only salvage searches their write buffer, and this spares it nearly every time.
  family.memtable_whole_key_filtering = true;
  family.memtable_prefix_bloom_size_ratio = 0.04;

  // In levels, a merge of random keys rewrites the whole level below. In tiers an id is rewritten
  // less often, and a lookup has more runs to ask.
  constexpr int kRuns = 40;
  family.compaction_style = rocksdb::kCompactionStyleUniversal;
  family.level0_file_num_compaction_trigger = kRuns;
  family.compaction_options_universal.min_merge_width = 8;
  family.compaction_options_universal.max_size_amplification_percent = INT_MAX;
  // As many again may pile up while they are all being merged.
  family.level0_slowdown_writes_trigger = 3 * kRuns;
  family.level0_stop_writes_trigger = 4 * kRuns;
  // A run that has a level to itself is cut into small tables, which are quick to salvage.
  family.num_levels = kRuns;
  family.target_file_size_base = uint64_t{16} << 20;
  family.periodic_compaction_seconds = std::chrono::seconds(std::chrono::hours(12)).count();

  // A rare lookup should not have to read a table's whole filter and index.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.partition_filters = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  // RocksDB caches both as it opens a table, which in the shared cache would crowd out the mail.
  table.block_cache = rocksdb::NewLRUCache(block_bytes, /*num_shard_bits=*/0);
  table.metadata_cache_options.partition_pinning = rocksdb::PinningTier::kNone;
  family.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return family;
}

}  // namespace

std::shared_ptr<rocksdb::Cache> make_cache(const RocksOptions& options) {
  const size_t for_ids = sieve_bytes(options) + id_block_bytes(options);
  return rocksdb::NewLRUCache(options.cache_bytes - for_ids, kCacheShardBits);
}

std::vector<rocksdb::ColumnFamilyDescriptor> describe_families(
    const RocksOptions& options, const std::shared_ptr<rocksdb::Cache>& cache,
    const rocksdb::CompactionFilter* expired_ids) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache;
  table.cache_index_and_filter_blocks = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;
  // Without a filter, a damaged block would hide every older key within its range, and not only its
  // own. With this one it hides fewer than 1 in 10,000 of them.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(24));

  rocksdb::ColumnFamilyOptions small;
  small.compression = rocksdb::kNoCompression;  // Ciphertext and hashes do not compress.
  small.level_compaction_dynamic_level_bytes = true;
  // A family has two write buffers at most, so together they take up to 14/24 of the cache.
  small.write_buffer_size = std::min(options.cache_bytes / 24, kMostBufferBytes);
  small.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

  rocksdb::ColumnFamilyOptions bundles = small;
  bundles.memtable_insert_with_hint_prefix_extractor = std::make_shared<TenantOfKey>();
  rocksdb::ColumnFamilyOptions ids = tune_for_ids(small, table, id_block_bytes(options));
  if (!options.read_only) ids.memtable_factory = std::make_shared<UnsortedBuffer>();
  ids.compaction_filter = expired_ids;
  small.write_buffer_size /= 2;  // What is left takes few writes.

  return {{rocksdb::kDefaultColumnFamilyName, small},
          {"log", tune_for_log(bundles)},
          {"index", bundles},
          {"ids", ids},
          {"blobs", small}};
}

rocksdb::ReadOptions tables_only() {
  rocksdb::ReadOptions options;
  options.read_tier = rocksdb::kPersistedTier;
  return options;
}

rocksdb::Status allow_tables_only(rocksdb::DB& db) {
  // RocksDB takes its write buffers as persisted until it has seen a write that skips the log.
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  rocksdb::WriteBatch nothing;
  return db.Write(unlogged, &nothing);
}

}  // namespace smgate::gateway::rocks
