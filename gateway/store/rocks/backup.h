#pragma once

// Backups of the embedded store. A backup folder holds any number of them, which share the files
// that they have in common: `rocksdb/` is RocksDB's backup engine's, and `attachments/` is laid out
// as in a store.

#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway {

inline constexpr Reason kBackupFailed{Code::kFailedPrecondition, "BACKUP_FAILED"};

/// Is told, on any thread but on one at a time, how many bytes have been worked through.
using OnProgress = std::function<void(uint64_t bytes)>;

struct Backup {
  uint32_t id = 0;
  Time taken_at{};
  uint64_t database_bytes = 0;
  Bytes wrapped_key;  ///< Empty if the backup's list of files is damaged.
};

struct NewBackup {
  Backup backup;
  uint64_t copied_bytes = 0;
  std::vector<std::string> damage;  ///< What the store lacks, and so the backup too.
};

/// Its user keeps other processes out of the folder. Every call blocks.
class BackupFolder {
 public:
  explicit BackupFolder(const std::filesystem::path& folder);

  bool exists() const;
  /// Oldest first.
  Result<std::vector<Backup>> list() const;

  /// Copies what the folder lacks of a store that nobody is writing. If that is cut short, the
  /// earlier backups stand, and this one is not listed.
  Result<NewBackup> add(const RocksOptions& store, const OnProgress& progress) const;
  /// Deletes all but the newest backups, and the files that only they used.
  Status keep_newest(uint32_t count) const;

  /// Fails with DAMAGED, naming a file of the database that is missing or fails its checksum.
  Status check_files(uint32_t id) const;
  /// Calls `use` with what opens a backup where it lies, read-only.
  Status open_in_place(uint32_t id, const std::function<Status(const RocksOptions&)>& use) const;
  /// Makes a store of it in a new folder, under a new epoch, and syncs that.
  Status unpack(uint32_t id, const std::filesystem::path& store, const OnProgress& progress) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace smgate::gateway
