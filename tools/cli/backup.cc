// `smgate backup`.

#include <fmt/core.h>

#include "base/file.h"
#include "base/reasons.h"
#include "gateway/store/rocks/inspection.h"
#include "tools/cli/shelf.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using gateway::Backup;
using gateway::BackupFolder;
using gateway::FolderLock;
using gateway::kBackupFailed;
using gateway::RocksOptions;
using gateway::WrappedKey;
using nlohmann::ordered_json;

bool is_within(const fs::path& path, const fs::path& folder) {
  std::error_code error;
  const fs::path relative = fs::relative(fs::absolute(path), fs::absolute(folder), error);
  return !relative.empty() && *relative.begin() != "..";
}

/// So that `--keep` never deletes what this deployment did not put there.
Status check_destination(const fs::path& destination, const RocksOptions& store) {
  const BackupFolder folder(destination);
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(destination, error)) {
    if (folder.exists() || entry.path().filename() == "lost+found") continue;
    return kBackupFailed(destination.string() +
                         " holds other files than backups. Name a new folder.");
  }
  SMGATE_ASSIGN(const Bytes stored, gateway::wrapped_key_in(store));
  SMGATE_ASSIGN(const WrappedKey own, WrappedKey::parse(stored));
  SMGATE_ASSIGN(const std::vector<Backup> earlier, folder.list());
  for (const Backup& backup : earlier) {
    const Result<WrappedKey> other = WrappedKey::parse(backup.wrapped_key);
    if (!other || other->deployment() == own.deployment()) continue;
    return kBackupFailed(destination.string() +
                         " holds another deployment's backups. Name a new folder.");
  }
  return {};
}

}  // namespace

Status back_up(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  SMGATE_TRY(host.require_store());
  const fs::path destination = arguments.backups;
  if (is_within(destination, host.data())) {
    return kBackupFailed("A backup in the data folder would be lost with it. Name another folder.");
  }
  SMGATE_TRY(gateway::make_private_folder(destination));
  SMGATE_ASSIGN(const auto alone, FolderLock::take(destination, FolderLock::kExclusive));
  const BackupFolder folder(destination);
  gateway::NewBackup made;
  const auto copy = [&](const RocksOptions& store) -> Status {
    SMGATE_TRY(check_destination(destination, store));
    SMGATE_ASSIGN(made, folder.add(store, show_mebibytes("Copying", bytes_in(store.folder))));
    // The backup engine would copy a rotten table faithfully.
    SMGATE_ASSIGN(const auto tables, gateway::damaged_tables_in(store));
    made.damage.insert(made.damage.end(), tables.begin(), tables.end());
    return {};
  };
  SMGATE_TRY(with_still_store(host, copy));

  ordered_json json = summary_of(made.backup);
  json["copied_bytes"] = made.copied_bytes;
  json["damage"] = made.damage;
  SMGATE_TRY(print_report(
      arguments, json,
      fmt::format("Backup {} is in {}; {} was new.\nIt opens only with the master key {}, which "
                  "it does not hold.\n",
                  made.backup.id, destination.string(), size_text(made.copied_bytes),
                  key_needed_by(made.backup))));
  for (const std::string& damage : made.damage) tell(damage);
  if (!made.damage.empty()) {
    return reason::kDamaged(
        "The store is damaged, so no earlier backup was deleted. Run `smgate verify`.");
  }
  // Only its time is read, so it matters not who owns it.
  const Status noted =
      write_private_file(host.data() / gateway::kLastBackupFile, {}, IfExists::kReplace);
  if (!noted) tell("The gateway will not know of this backup. " + noted.error().message);
  return arguments.keep != 0 ? folder.keep_newest(arguments.keep) : Status();
}

}  // namespace smgate::tools
