#include "tools/cli/shelf.h"

#include <fmt/core.h>

#include "base/reasons.h"
#include "gateway/store/rocks/inspection.h"
#include "tools/io/progress.h"

namespace smgate::tools {

using gateway::Backup;
using gateway::FolderLock;
using gateway::RocksOptions;
using gateway::WrappedKey;

std::string key_needed_by(const Backup& backup) {
  const Result<WrappedKey> wrapped = WrappedKey::parse(backup.wrapped_key);
  return wrapped ? wrapped->master_key_name() : "";
}

nlohmann::ordered_json summary_of(const Backup& backup) {
  return {{"id", backup.id},
          {"taken_at_ms", to_unix_ms(backup.taken_at)},
          {"master_key", key_needed_by(backup)}};
}

Result<gateway::DataKey> key_of(const Host& host, const Backup& backup) {
  SMGATE_ASSIGN(const WrappedKey wrapped, WrappedKey::parse(backup.wrapped_key));
  Result<gateway::DataKey> key = gateway::unwrap_with(host.engine, host.key_source, wrapped);
  if (key) return key;
  return reason::kWrongMasterKey(
      fmt::format("{} Backup {} needs the master key of its time, {}: name it with --master-key.",
                  key.error().message, backup.id, wrapped.master_key_name()));
}

Result<Shelf> Shelf::open(const std::filesystem::path& path) {
  SMGATE_ASSIGN(FolderLock lock, FolderLock::take(path, FolderLock::kShared));
  Shelf shelf{std::move(lock), gateway::BackupFolder(path), {}};
  SMGATE_ASSIGN(shelf.backups, shelf.folder.list());
  if (!shelf.backups.empty()) return shelf;
  return gateway::kBackupFailed("There is no backup in " + path.string() + ".");
}

Result<Backup> Shelf::pick(uint32_t id) const {
  if (id == 0) return backups.back();
  const auto found = std::ranges::find(backups, id, &Backup::id);
  if (found != backups.end()) return *found;
  return gateway::kBackupFailed("There is no backup " + std::to_string(id) +
                                "; `smgate restore --list` shows those that there are.");
}

Result<uint64_t> Shelf::size_of(const Backup& backup) const {
  uint64_t bytes = backup.database_bytes;
  SMGATE_TRY(folder.open_in_place(backup.id, [&](const RocksOptions& store) -> Status {
    SMGATE_ASSIGN(const auto files, gateway::attachment_files_in(store));
    for (const auto& [name, size] : files) bytes += size;
    return {};
  }));
  return bytes;
}

Result<gateway::Verification> Shelf::check(const Host& host, const Backup& backup) const {
  if (backup.wrapped_key.empty()) {
    SMGATE_TRY(folder.check_files(backup.id));  // It says what the backup has lost.
  }
  SMGATE_ASSIGN(const gateway::DataKey key, key_of(host, backup));
  {
    const Progress progress("Checking the backup's files");
    SMGATE_TRY(folder.check_files(backup.id));
  }
  SMGATE_ASSIGN(const uint64_t bytes, size_of(backup));
  gateway::Verification found;
  SMGATE_TRY(folder.open_in_place(backup.id, [&](const RocksOptions& store) {
    found = gateway::verify_store(host.config, host.engine, store, key,
                                  show_mebibytes("Checking", bytes));
    return Status();
  }));
  return found;
}

}  // namespace smgate::tools
