#include "gateway/store/rocks/database.h"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include "base/reasons.h"
#include "gateway/store/rocks/keys.h"
#include "gateway/store/rocks/known_id.h"

namespace smgate::gateway::rocks {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

class IdFilter final : public rocksdb::CompactionFilter {
 public:
  explicit IdFilter(const Database& database) : database_(database) {}

  const char* Name() const override { return "smgate.IdFilter"; }

  bool Filter(int /*level*/, const rocksdb::Slice& /*key*/, const rocksdb::Slice& value,
              std::string* /*new_value*/, bool* /*value_changed*/) const override {
    const std::optional<KnownId> known = KnownId::decode(view_of(value));
    return known && known->sent_at < database_.purge_floor();
  }

 private:
  const Database& database_;
};

rocksdb::DBOptions database_options(const RocksOptions& options) {
  rocksdb::DBOptions result;
  if (options.env != nullptr) result.env = options.env;
  result.create_if_missing = true;
  result.create_missing_column_families = true;
  result.max_total_wal_size = 256 * kMiB;  // Bounds the time that recovery takes.
  // Every write is synced, so only the log's tail can be torn. By default RocksDB would also pass
  // over damage further up, and open without the accepted mail behind it.
  result.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  result.track_and_verify_wals_in_manifest = true;
  result.max_open_files = 512;
  result.keep_log_file_num = 4;
  result.max_log_file_size = 16 * kMiB;
  return result;
}

std::vector<rocksdb::ColumnFamilyDescriptor> family_options(const RocksOptions& options,
                                                            const rocksdb::CompactionFilter* ids) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(options.cache_bytes);
  table.cache_index_and_filter_blocks = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;

  rocksdb::ColumnFamilyOptions small;
  small.compression = rocksdb::kNoCompression;  // Ciphertext and hashes do not compress.
  small.level_compaction_dynamic_level_bytes = true;
  small.write_buffer_size = 16 * kMiB;
  small.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

  // A bundle that is acknowledged while still in the write buffer never reaches a table file.
  rocksdb::ColumnFamilyOptions log = small;
  log.write_buffer_size = 64 * kMiB;
  log.max_compaction_bytes = 256 * kMiB;  // So that freeing space works within the disk's reserve.

  // Nearly every id that is looked up is new, so the filters answer nearly every lookup. Small
  // files keep each filter small enough to stay in one shard of the cache.
  rocksdb::ColumnFamilyOptions known = small;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  known.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  known.memtable_whole_key_filtering = true;
  known.memtable_prefix_bloom_size_ratio = 0.04;
  known.target_file_size_base = 16 * kMiB;
  known.compaction_filter = ids;
  known.periodic_compaction_seconds = std::chrono::seconds(std::chrono::hours(12)).count();

  return {{rocksdb::kDefaultColumnFamilyName, small},
          {"log", log},
          {"index", small},
          {"ids", known},
          {"blobs", small}};
}

Error open_error(const RocksOptions& options, const rocksdb::Status& status) {
  const std::string cause = status.ToString();
  const bool locked = status.IsIOError() && cause.find("/LOCK") != std::string::npos;
  return reason::kStoreFailed("Cannot open the store in " + options.folder.string() + ": " +
                              (locked ? "another gateway is using it." : cause));
}

/// Looks without writing, so that a store from a later release is left exactly as it was.
Status check_format(const RocksOptions& options) {
  if (!rocks_store_exists(options.folder)) return {};
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::DB::OpenForReadOnly(
      rocksdb::Options(database_options(options), {}), options.folder, &opened);
  const std::unique_ptr<rocksdb::DB> db(opened);
  Bytes value;
  if (status.ok()) status = db->Get({}, key::kFormat, &value);
  if (db && status.IsNotFound()) return {};  // The first start ended before it wrote anything.
  if (!status.ok()) return open_error(options, status);

  const uint64_t format = ByteReader(value).u64();
  if (format <= kFormatVersion) return {};
  return kStoreTooNew("The store in " + options.folder.string() + " has format " +
                      std::to_string(format) + ", and this smgate reads formats up to " +
                      std::to_string(kFormatVersion) + ". Run a newer smgate.");
}

}  // namespace

Result<std::unique_ptr<Database>> Database::open(const RocksOptions& options) {
  SMGATE_TRY(check_format(options));
  std::unique_ptr<Database> database(new Database);
  database->id_filter_ = std::make_unique<IdFilter>(*database);
  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::Open(
      database_options(options), options.folder,
      family_options(options, database->id_filter_.get()), &database->families_, &opened);
  database->db_.reset(opened);
  if (!status.ok()) return open_error(options, status);
  SMGATE_TRY(database->load_or_stamp());
  return database;
}

Database::~Database() {
  for (Family* family : families_) db_->DestroyColumnFamilyHandle(family).PermitUncheckedError();
}

Status Database::load_or_stamp() {
  SMGATE_ASSIGN(const uint64_t floor, number(key::kPurgeFloor));
  purge_floor_ = decode_time(floor);
  SMGATE_ASSIGN(epoch_, number(key::kEpoch));
  if (epoch_ != 0) return {};

  epoch_ = random_id();
  rocksdb::WriteBatch batch;
  batch.Put(key::kFormat, encode_number(kFormatVersion));
  batch.Put(key::kEpoch, encode_number(epoch_));
  rocksdb::WriteOptions synced;
  synced.sync = true;
  const rocksdb::Status status = db_->Write(synced, &batch);
  if (!status.ok()) return reason::kStoreFailed("Cannot create the store: " + status.ToString());
  return {};
}

Result<uint64_t> Database::number(ByteView key) const {
  Bytes value;
  const rocksdb::Status status = db_->Get({}, meta(), key.chars(), &value);
  if (status.IsNotFound()) return 0;
  if (!status.ok()) return read_error(status);
  return ByteReader(value).u64();
}

Status Database::scan(Family* family, ByteView prefix, const Visitor& visit, ByteView first,
                      size_t count) const {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator(options, family));
  const Bytes start = prefix.copy();  // A Slice must not be null, and an empty view may be.
  at->Seek(first.empty() ? start : first.copy());
  for (; count > 0 && at->Valid() && at->key().starts_with(start); at->Next(), --count) {
    SMGATE_TRY(visit(view_of(at->key()).subspan(start.size()), view_of(at->value())));
  }
  if (!at->status().ok()) return read_error(at->status());
  return {};
}

Error read_error(const rocksdb::Status& status) {
  return (status.IsCorruption() ? reason::kDamaged : reason::kStoreFailed)(
      "The store could not be read (" + status.ToString() +
          "); the operator should check its disk.",
      {});
}

}  // namespace smgate::gateway::rocks

namespace smgate::gateway {

bool rocks_store_exists(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / "CURRENT", ignored);
}

}  // namespace smgate::gateway
