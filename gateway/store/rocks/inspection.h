#pragma once

// Looks into a store's files without loading the store, and changes none of them.

#include <map>

#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway {

/// The record of RecordKind::kWrappedKey.
Result<Bytes> wrapped_key_in(RocksOptions store);

/// How many bytes of each attachment's file the store counts on, by the file's name.
Result<std::map<std::string, uint64_t>> attachment_files_in(RocksOptions store);

/// Reads every block of every table, and says which files fail their checksums.
Result<std::vector<std::string>> damaged_tables_in(RocksOptions store);

}  // namespace smgate::gateway
