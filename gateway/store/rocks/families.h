#pragma once

// How each column family is tuned, and how they share `cache_bytes`.

#include <rocksdb/db.h>

#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway::rocks {

/// The part of the cache that is set aside for the sieve of ids.
inline size_t sieve_bytes(const RocksOptions& options) { return options.cache_bytes / 4; }

/// For the write buffers, and the blocks of every family but `ids`, which has a small one of its
/// own.
std::shared_ptr<rocksdb::Cache> make_cache(const RocksOptions& options);

/// In the order of Database's families. `expired_ids` must outlive them.
std::vector<rocksdb::ColumnFamilyDescriptor> describe_families(
    const RocksOptions& options, const std::shared_ptr<rocksdb::Cache>& cache,
    const rocksdb::CompactionFilter* expired_ids);

/// For a `Get` that passes over the write buffers, once `allow_tables_only` has been called. Not
/// for `MultiGet`, which in RocksDB 7.8 would pass over the tables too.
rocksdb::ReadOptions tables_only();
rocksdb::Status allow_tables_only(rocksdb::DB& db);

}  // namespace smgate::gateway::rocks
