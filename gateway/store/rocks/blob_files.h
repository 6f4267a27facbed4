#pragma once

#include <mutex>
#include <unordered_set>

#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway::rocks {

/// The bytes of blobs, a file each. They stay out of RocksDB, where every tenant's mail would wait
/// behind them in the log, compaction would write them many times, and a deletion would free
/// nothing until it had. Thread-safe, but a file may have only one writer at a time.
class BlobFiles {
 public:
  explicit BlobFiles(const RocksOptions& options);

  static std::filesystem::path folder_of(const RocksOptions& options);
  static std::string name_of(TenantId tenant, const Blob& blob);

  /// Returns once the bytes are on disk. Writing at zero makes the file if need be.
  Status write(const std::string& name, uint64_t offset, ByteView bytes) const;
  /// Fails with DAMAGED if the bytes are not there.
  Result<Bytes> read(const std::string& name, uint64_t offset, size_t size, bool uncached) const;

  Status remove(const std::string& name) const;
  /// For files that a crash has left behind.
  Status remove_all_but(const std::unordered_set<std::string>& names) const;

  /// Removals wait for as long as this lives.
  std::unique_lock<std::mutex> hold_off_removals() const { return std::unique_lock(removing_); }
  /// Gives every file a second name, in a new folder.
  Status link_all_into(const std::filesystem::path& folder) const;

 private:
  std::filesystem::path folder_;
  rocksdb::Env& env_;
  mutable std::mutex removing_;
};

}  // namespace smgate::gateway::rocks
