#include "gateway/store/rocks/database.h"

#include <rocksdb/compaction_filter.h>
#include <rocksdb/env.h>
#include <rocksdb/wal_filter.h>
#include <rocksdb/write_buffer_manager.h>

#include <array>
#include <cstdio>

#include "base/reasons.h"
#include "gateway/store/rocks/courtesy.h"
#include "gateway/store/rocks/families.h"
#include "gateway/store/rocks/gentle_files.h"
#include "gateway/store/rocks/keys.h"
#include "gateway/store/rocks/known_id.h"
#include "gateway/store/rocks/salvage.h"
#include "gateway/telemetry/log.h"

namespace smgate::gateway::rocks {

/// Keeps recovery from replaying a write that failed, of which the log may have any part or all.
class FailedWriteFilter final : public rocksdb::WalFilter {
 public:
  explicit FailedWriteFilter(rocksdb::SequenceNumber last_good) : last_good_(last_good) {}

  const char* Name() const override { return "smgate.FailedWriteFilter"; }

  WalProcessingOption LogRecord(const rocksdb::WriteBatch& batch, rocksdb::WriteBatch* /*changed*/,
                                bool* /*is_changed*/) const override {
    // A batch starts with its sequence number, little-endian.
    rocksdb::SequenceNumber sequence = 0;
    for (size_t i = sizeof sequence; i-- > 0;) {
      sequence = sequence << 8 | static_cast<uint8_t>(batch.Data()[i]);
    }
    return sequence <= last_good_ ? WalProcessingOption::kContinueProcessing
                                  : WalProcessingOption::kIgnoreCurrentRecord;
  }

 private:
  rocksdb::SequenceNumber last_good_;
};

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

/// In place of RocksDB's own log file, whose writer aborts the process on a full disk.
class DebugLog final : public rocksdb::Logger {
 public:
  DebugLog()
      : Logger(log::enabled(log::Level::kDebug) ? rocksdb::INFO_LEVEL : rocksdb::HEADER_LEVEL) {}

  using Logger::Logv;
  [[gnu::format(printf, 2, 0)]] void Logv(const char* format, va_list arguments) override {
    if (!log::enabled(log::Level::kDebug)) return;
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    log::debug(std::string("RocksDB: ") + line.data());
  }
  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::DBOptions database_options(const RocksOptions& options) {
  rocksdb::DBOptions result;
  if (options.env != nullptr) result.env = options.env;
  result.create_if_missing = !options.read_only;
  result.create_missing_column_families = !options.read_only;
  result.max_total_wal_size = 128 * kMiB;  // Bounds the time that recovery takes.
  // Every write is synced, so only the log's tail can be torn. By default RocksDB would also pass
  // over damage further up, and open without the accepted mail behind it.
  result.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  result.track_and_verify_wals_in_manifest = true;
  result.max_open_files = 512;
  // A commit's sync waits for whatever else the disk has been given, so tables go out in pieces.
  result.bytes_per_sync = kMiB;
  result.strict_bytes_per_sync = true;
  result.avoid_unnecessary_blocking_io = true;
  // These threads also delete files, which must not stop flushes.
  result.max_background_flushes = 2;
  // More than one runs only when they fall behind, as they would during a long merge of ids.
  result.max_background_compactions = 3;
  result.allow_concurrent_memtable_write = false;  // There is one writer at a time.
  result.avoid_flush_during_shutdown = true;       // The log has it all.
  result.info_log = std::make_shared<DebugLog>();
  return result;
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
  std::unique_ptr<Database> database(new Database(options));
  SMGATE_TRY(database->connect(options.read_only));
  SMGATE_TRY(database->load_or_stamp());
  return database;
}

Database::Database(RocksOptions options)
    : options_(std::move(options)),
      gentle_env_(rocksdb::NewCompositeEnv(std::make_shared<GentleFiles>(env().GetFileSystem()))),
      id_filter_(std::make_unique<IdFilter>(*this)) {}

Database::~Database() { disconnect(); }

Status Database::connect(bool read_only) {
  rocksdb::DBOptions general = database_options(options_);
  general.env = gentle_env_.get();
  general.listeners = {condition_, dead_tables_, std::make_shared<Courtesy>()};
  general.wal_filter = failed_write_.get();
  const auto cache = make_cache(options_);
  // With no limit of its own, this only charges the write buffers to the cache.
  general.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(0, cache);
  auto families = describe_families(options_, cache, id_filter_.get());
  for (auto& family : families) family.options.disable_auto_compactions = pauses_ > 0;

  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status =
      read_only
          ? rocksdb::DB::OpenForReadOnly(general, options_.folder, families, &families_, &opened)
          : rocksdb::DB::Open(general, options_.folder, families, &families_, &opened);
  db_.reset(opened);
  has_written_ = false;
  if (!status.ok()) return open_error(options_, status);
  return {};
}

void Database::disconnect() {
  for (Family* family : std::exchange(families_, {})) {
    db_->DestroyColumnFamilyHandle(family).PermitUncheckedError();
  }
  db_.reset();
  if (lock_ != nullptr) env().UnlockFile(std::exchange(lock_, nullptr)).PermitUncheckedError();
}

Status Database::reopen() {
  const std::unique_lock shut = gate_.shut(std::chrono::seconds(1));
  if (!shut) return reason::kStoreFailed("The store is too busy to be reopened; trying again.");
  const std::optional last_good =
      db_ ? std::optional(db_->GetLatestSequenceNumber()) : std::nullopt;
  disconnect();
  if (last_good) failed_write_ = std::make_unique<FailedWriteFilter>(*last_good);
  Status reopened = connect(false);
  if (!reopened) {
    // Nobody else may write meanwhile, since what is in memory would then be wrong.
    env().LockFile(options_.folder / "LOCK", &lock_).PermitUncheckedError();
    SMGATE_TRY(connect(true));
    return reopened;
  }
  condition_->recover();
  return {};
}

Result<Database::Hold> Database::hold() const {
  Hold pass = gate_.enter();
  if (db_) return pass;
  return reason::kStoreFailed("The store cannot be read until its disk works again; retry.",
                              std::chrono::seconds(1));
}

Result<Database::Hold> Database::hold_for_writing() const {
  SMGATE_TRY(condition_->health());  // At once, even while it is being reopened.
  return hold();
}

Status Database::write(rocksdb::WriteBatch& batch) const {
  const std::scoped_lock lock(write_mutex_);
  SMGATE_TRY(condition_->health());
  rocksdb::WriteOptions synced;
  synced.sync = true;
  // Not as it opens, when a write could stall with nobody yet there to mend the cause.
  rocksdb::Status status;
  if (!std::exchange(has_written_, true)) status = allow_tables_only(*db_);
  if (status.ok()) status = db_->Write(synced, &batch);
  if (status.ok()) return {};
  condition_->fail(status);
  return reason::kOutcomeUnknown("The store could not be written (" + status.ToString() +
                                     "), so the outcome is unknown: retry with the same id.",
                                 std::chrono::seconds(1));
}

void Database::pause_compaction() const {
  const std::scoped_lock lock(pause_mutex_);
  if (pauses_++ == 0) allow_compaction(false);
}

void Database::resume_compaction() const {
  const std::scoped_lock lock(pause_mutex_);
  if (--pauses_ == 0) allow_compaction(true);
}

void Database::allow_compaction(bool allowed) const {
  // This takes effect even if it fails to save the options, which are never read back.
  for (Family* family : families_) {
    db_->SetOptions(family, {{"disable_auto_compactions", allowed ? "false" : "true"}})
        .PermitUncheckedError();
  }
}

rocksdb::Env& Database::env() const {
  return options_.env != nullptr ? *options_.env : *rocksdb::Env::Default();
}

uint64_t Database::write_ahead_bytes() const {
  uint64_t bytes = 0;
  std::vector<rocksdb::Env::FileAttributes> files;
  env().GetChildrenFileAttributes(options_.folder, &files).PermitUncheckedError();
  for (const auto& file : files) {
    if (file.name.ends_with(".log")) bytes += file.size_bytes;
  }
  return bytes;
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
  SMGATE_ASSIGN(const Hold pass, hold());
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
  const Bytes start = prefix.copy();  // A Slice must not be null, and an empty view may be.
  Bytes next = first.empty() ? start : first.copy();
  for (std::optional<std::string> salvaged;;) {
    std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator(options, family));
    for (at->Seek(next); count > 0 && at->Valid() && at->key().starts_with(start); at->Next()) {
      SMGATE_TRY(visit(view_of(at->key()).subspan(start.size()), view_of(at->value())));
      next.assign(at->key().data(), at->key().size()).push_back('\0');
      --count;
    }
    const rocksdb::Status status = at->status();
    if (status.ok() || count == 0) return {};
    at.reset();
    const std::optional<std::string> table = damaged_table_in(status);
    if (!table || table == salvaged || options_.read_only) return read_error(status);
    if (const Status kept = salvage(*this, *table); !kept) {
      return reason::kDamaged(read_error(status).message + " " + kept.error().message);
    }
    salvaged = table;
  }
}

Error read_error(const rocksdb::Status& status) {
  return (status.IsCorruption() ? reason::kDamaged : reason::kStoreFailed)(
      "The store could not be read (" + status.ToString() +
          "); the operator should check its disk.",
      {});
}

Error compaction_error(const rocksdb::Status& status) {
  return reason::kStoreFailed("The store could not be compacted (" + status.ToString() +
                              "); the operator should check its disk.");
}

}  // namespace smgate::gateway::rocks

namespace smgate::gateway {

bool rocks_store_exists(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / "CURRENT", ignored);
}

}  // namespace smgate::gateway
