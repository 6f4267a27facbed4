#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <functional>
#include <memory>

#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway::rocks {

using Family = rocksdb::ColumnFamilyHandle;

/// An open RocksDB of a format that this build knows, with its column families tuned for their use.
class Database {
 public:
  static Result<std::unique_ptr<Database>> open(const RocksOptions& options);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  rocksdb::DB& db() const { return *db_; }
  Family* meta() const { return families_[0]; }
  Family* log() const { return families_[1]; }
  Family* index() const { return families_[2]; }
  Family* ids() const { return families_[3]; }
  Family* blobs() const { return families_[4]; }
  const std::vector<Family*>& families() const { return families_; }

  uint64_t epoch() const { return epoch_; }

  /// Compaction drops the ids of messages sent before this. Raise it only once it is stored.
  Time purge_floor() const { return purge_floor_; }
  void set_purge_floor(Time floor) { purge_floor_ = floor; }

  /// A number in `meta`, or zero if there is none.
  Result<uint64_t> number(ByteView key) const;

  using Visitor = std::function<Status(ByteView rest_of_key, ByteView value)>;
  /// Of at most `count` keys, from the whole key `first` if there is one.
  Status scan(Family* family, ByteView prefix, const Visitor& visit, ByteView first = {},
              size_t count = SIZE_MAX) const;

 private:
  Database() = default;
  Status load_or_stamp();

  std::atomic<Time> purge_floor_{};
  uint64_t epoch_ = 0;
  std::unique_ptr<const rocksdb::CompactionFilter> id_filter_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<Family*> families_;
};

inline ByteView view_of(const rocksdb::Slice& slice) { return slice.ToStringView(); }

/// DAMAGED or STORE_FAILED.
Error read_error(const rocksdb::Status& status);

}  // namespace smgate::gateway::rocks
