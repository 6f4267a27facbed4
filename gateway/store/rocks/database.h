#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <functional>
#include <memory>

#include "gateway/store/rocks/condition.h"
#include "gateway/store/rocks/dead_tables.h"
#include "gateway/store/rocks/gate.h"
#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway::rocks {

using Family = rocksdb::ColumnFamilyHandle;
class FailedWriteFilter;

/// An open RocksDB of a format that this build knows, with its column families tuned for their use.
/// Thread-safe.
class Database {
 public:
  /// Keeps it from being reopened. `db()` and the families may be used only while one lives.
  using Hold = Gate::Pass;

  static Result<std::unique_ptr<Database>> open(const RocksOptions& options);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// Fails if it is closed, because the disk could not even be read to reopen it.
  Result<Hold> hold() const;
  /// Fails as well while it takes no writes.
  Result<Hold> hold_for_writing() const;

  rocksdb::DB& db() const { return *db_; }
  Family* meta() const { return families_[0]; }
  Family* log() const { return families_[1]; }
  Family* index() const { return families_[2]; }
  Family* ids() const { return families_[3]; }
  Family* blobs() const { return families_[4]; }
  const std::vector<Family*>& families() const { return families_; }

  const RocksOptions& options() const { return options_; }
  rocksdb::Env& env() const;
  Condition& condition() const { return *condition_; }
  DeadTables& dead_tables() const { return *dead_tables_; }
  uint64_t write_ahead_bytes() const;

  uint64_t epoch() const { return epoch_; }

  /// Compaction drops the ids of messages sent before this. Raise it only once it is stored.
  Time purge_floor() const { return purge_floor_; }
  void set_purge_floor(Time floor) { purge_floor_ = floor; }

  /// A number in `meta`, or zero if there is none.
  Result<uint64_t> number(ByteView key) const;

  using Visitor = std::function<Status(ByteView rest_of_key, ByteView value)>;
  /// Of at most `count` keys, from the whole key `first` if there is one. It needs a hold. A
  /// damaged table that is in the way is salvaged first.
  Status scan(Family* family, ByteView prefix, const Visitor& visit, ByteView first = {},
              size_t count = SIZE_MAX) const;

  /// Writes and syncs, under a hold. After OUTCOME_UNKNOWN it takes no more until `reopen`.
  Status write(rocksdb::WriteBatch& batch) const;
  /// Keeps other threads' writes waiting.
  std::unique_lock<std::recursive_mutex> exclude_writes() const {
    return std::unique_lock(write_mutex_);
  }

  /// Opens it afresh, without the write that failed, so that the disk agrees with what its users
  /// have been told. If that fails it is still read from, where it can be. For one thread.
  Status reopen();

  /// Stops automatic compaction until as many calls of `resume_compaction`. Both need a hold.
  void pause_compaction() const;
  void resume_compaction() const;

 private:
  explicit Database(RocksOptions options);
  Status connect(bool read_only);
  void disconnect();
  Status load_or_stamp();
  void allow_compaction(bool allowed) const;

  const RocksOptions options_;
  const std::unique_ptr<rocksdb::Env> gentle_env_;
  const std::shared_ptr<Condition> condition_ = std::make_shared<Condition>();
  const std::shared_ptr<DeadTables> dead_tables_ = std::make_shared<DeadTables>();
  mutable Gate gate_;
  mutable std::recursive_mutex write_mutex_;
  mutable bool has_written_ = false;  ///< Since it was opened. Guarded by `write_mutex_`.
  mutable std::mutex pause_mutex_;    ///< Guards `pauses_`.
  mutable size_t pauses_ = 0;

  std::atomic<Time> purge_floor_{};
  uint64_t epoch_ = 0;
  std::unique_ptr<const rocksdb::CompactionFilter> id_filter_;
  std::unique_ptr<FailedWriteFilter> failed_write_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<Family*> families_;
  rocksdb::FileLock* lock_ = nullptr;  ///< RocksDB's own, while it is not open for writing.
};

inline ByteView view_of(const rocksdb::Slice& slice) { return slice.ToStringView(); }

/// DAMAGED or STORE_FAILED.
Error read_error(const rocksdb::Status& status);

/// STORE_FAILED, for a compaction that could not be planned or run.
Error compaction_error(const rocksdb::Status& status);

}  // namespace smgate::gateway::rocks
