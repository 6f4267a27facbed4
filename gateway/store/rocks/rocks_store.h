#pragma once

#include <filesystem>
#include <memory>

#include "gateway/store/store.h"

namespace rocksdb {
class Env;
}

namespace smgate::gateway {

struct RocksOptions {
  std::filesystem::path folder;
  size_t cache_bytes = size_t{192} << 20;  ///< For blocks, write buffers and the sieve.
  rocksdb::Env* env = nullptr;             ///< Another file system than the real one, for tests.
  bool read_only = false;               ///< Then the store must exist, and no file of it changes.
  std::filesystem::path attachments{};  ///< Their folder, if it is not the one within `folder`.
  /// Takes a message whose id it knows as a new one, so that a few sealed messages can make any
  /// amount of traffic. For the auto-tune's scratch store alone.
  bool allow_replays = false;
};

/// Opens the embedded store, or creates it if there is none. docs/storage.md has its layout.
Result<std::unique_ptr<Store>> open_rocks_store(const RocksOptions& options);

bool rocks_store_exists(const std::filesystem::path& folder);

}  // namespace smgate::gateway
