#pragma once

#include "gateway/maintenance/verify.h"
#include "tools/cli/host.h"

namespace smgate::tools {

/// The name of the master key that opens a backup. Empty if that cannot be told.
std::string key_needed_by(const gateway::Backup& backup);
nlohmann::ordered_json summary_of(const gateway::Backup& backup);

/// Fails with WRONG_MASTER_KEY unless the host has the key of the backup's time.
Result<gateway::DataKey> key_of(const Host& host, const gateway::Backup& backup);

/// The backups in a folder, which nobody may change while this lives.
struct Shelf {
  /// Fails if there is none.
  static Result<Shelf> open(const std::filesystem::path& path);

  /// Zero is the newest.
  Result<gateway::Backup> pick(uint32_t id) const;
  /// What a restore of it takes on disk.
  Result<uint64_t> size_of(const gateway::Backup& backup) const;
  /// Reads all of it where it lies. Fails with DAMAGED if its database could not be restored.
  Result<gateway::Verification> check(const Host& host, const gateway::Backup& backup) const;

  gateway::FolderLock lock;
  gateway::BackupFolder folder;
  std::vector<gateway::Backup> backups;
};

}  // namespace smgate::tools
