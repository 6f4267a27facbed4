#include "gateway/store/rocks/backup.h"

#include <rocksdb/utilities/backup_engine.h>

#include <unordered_set>

#include "gateway/store/rocks/blob_files.h"
#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/inspection.h"
#include "gateway/store/rocks/keys.h"
#include "gateway/store/rocks/still_database.h"

namespace smgate::gateway {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEngineFolder = "rocksdb";
constexpr uint64_t kCopyStepBytes = uint64_t{1} << 20;

Status copied(const rocksdb::Status& status) {
  if (status.ok()) return {};
  if (status.IsCorruption()) return reason::kDamaged("A file is damaged: " + status.ToString());
  return kBackupFailed("The backup's files could not be read or written: " + status.ToString());
}

/// `Engine` is the one that writes, or the one that only reads.
template <class Engine>
Result<std::unique_ptr<Engine>> open_backups(const fs::path& folder) {
  rocksdb::BackupEngineOptions options(folder / kEngineFolder);
  options.callback_trigger_interval_size = kCopyStepBytes;
  options.schema_version = 2;  // Records each file's size too.
  Engine* opened = nullptr;
  SMGATE_TRY(copied(Engine::Open(options, rocksdb::Env::Default(), &opened)));
  return std::unique_ptr<Engine>(opened);
}

Backup backup_of(const rocksdb::BackupInfo& info) {
  return {info.backup_id, Time(std::chrono::seconds(info.timestamp)), info.size, info.app_metadata};
}

uint64_t size_or_zero(const fs::path& file) {
  std::error_code error;
  const uint64_t size = fs::file_size(file, error);
  return error ? 0 : size;
}

uint64_t bytes_under(const fs::path& folder) {
  uint64_t bytes = 0;
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(folder, ignored)) {
    bytes += size_or_zero(entry.path());
  }
  return bytes;
}

Status sync_entries(const fs::path& folder) {
  std::unique_ptr<rocksdb::Directory> opened;
  SMGATE_TRY(copied(rocksdb::Env::Default()->NewDirectory(folder, &opened)));
  return copied(opened->Fsync());
}

/// Copies attachments from one folder to another.
class AttachmentCopier {
 public:
  AttachmentCopier(fs::path from, fs::path to, const OnProgress& progress)
      : from_(std::move(from)), to_(std::move(to)), progress_(progress) {}

  /// An attachment only grows, so a copy that is long enough is the same, and one that is longer
  /// serves older backups as well.
  Status copy_missing(const std::map<std::string, uint64_t>& files) {
    SMGATE_TRY(copied(env_.CreateDirIfMissing(to_)));
    for (const auto& [name, wanted] : files) {
      const uint64_t had = size_or_zero(to_ / name);
      const uint64_t at_hand = std::min(wanted, size_or_zero(from_ / name));
      if (at_hand > had) SMGATE_TRY(copy(name, at_hand));
      if (at_hand < wanted) damage.push_back("attachments/" + name + " is missing or cut short");
    }
    SMGATE_TRY(sync_entries(to_));
    return sync_entries(to_.parent_path());
  }

  uint64_t bytes = 0;
  std::vector<std::string> damage;

 private:
  Status copy(const std::string& name, uint64_t size) {
    const fs::path draft = to_ / "draft";
    std::unique_ptr<rocksdb::SequentialFile> in;
    std::unique_ptr<rocksdb::WritableFile> out;
    SMGATE_TRY(copied(env_.NewSequentialFile(from_ / name, &in, {})));
    SMGATE_TRY(copied(env_.NewWritableFile(draft, &out, {})));
    Bytes buffer(std::min(size, kCopyStepBytes), '\0');
    for (rocksdb::Slice piece; size > 0; size -= piece.size()) {
      SMGATE_TRY(copied(in->Read(std::min(size, kCopyStepBytes), &piece, buffer.data())));
      if (piece.empty()) return copied(rocksdb::Status::Corruption(name, "cut short"));
      SMGATE_TRY(copied(out->Append(piece)));
      progress_(bytes += piece.size());
    }
    SMGATE_TRY(copied(out->Sync()));
    SMGATE_TRY(copied(out->Close()));
    return copied(env_.RenameFile(draft, to_ / name));
  }

  rocksdb::Env& env_ = *rocksdb::Env::Default();
  fs::path from_;
  fs::path to_;
  const OnProgress& progress_;
};

Status check_last_write(const RocksOptions& copy, rocksdb::SequenceNumber expected) {
  SMGATE_ASSIGN(const auto database, rocks::Database::open(copy));
  if (database->db().GetLatestSequenceNumber() == expected) return {};
  return kBackupFailed("It lacked the store's last writes.");
}

Status draw_new_epoch(const fs::path& store) {
  SMGATE_ASSIGN(const auto database, rocks::Database::open({store}));
  rocksdb::WriteOptions synced;
  synced.sync = true;
  return copied(database->db().Put(synced, rocks::key::kEpoch, rocks::encode_number(random_id())));
}

}  // namespace

// Opening a backup in place needs an absolute path.
BackupFolder::BackupFolder(const fs::path& folder) : folder_(fs::absolute(folder)) {}

bool BackupFolder::exists() const {
  std::error_code ignored;
  return fs::is_directory(folder_ / kEngineFolder, ignored);
}

Result<std::vector<Backup>> BackupFolder::list() const {
  std::vector<Backup> backups;
  std::error_code error;
  if (!fs::exists(folder_ / kEngineFolder / "meta", error) && !error) return backups;
  SMGATE_ASSIGN(const auto engine, open_backups<rocksdb::BackupEngineReadOnly>(folder_));
  std::vector<rocksdb::BackupInfo> whole;
  std::vector<rocksdb::BackupID> broken;
  engine->GetBackupInfo(&whole);
  engine->GetCorruptedBackups(&broken);
  std::ranges::transform(whole, std::back_inserter(backups), backup_of);
  for (const rocksdb::BackupID id : broken) backups.emplace_back().id = id;
  std::ranges::sort(backups, {}, &Backup::id);
  return backups;
}

Result<NewBackup> BackupFolder::add(const RocksOptions& store, const OnProgress& progress) const {
  SMGATE_ASSIGN(const Bytes wrapped_key, wrapped_key_in(store));
  SMGATE_ASSIGN(const auto files, attachment_files_in(store));
  SMGATE_ASSIGN(const auto engine, open_backups<rocksdb::BackupEngine>(folder_));
  SMGATE_TRY(copied(engine->GarbageCollect()));
  const uint64_t before = bytes_under(folder_ / kEngineFolder);

  // First, since the backup is listed from the moment that its database is whole.
  AttachmentCopier attachments(rocks::BlobFiles::folder_of(store),
                               rocks::BlobFiles::folder_of({folder_}), progress);
  SMGATE_TRY(attachments.copy_missing(files));

  RocksOptions unchanged = store;
  unchanged.read_only = true;
  SMGATE_ASSIGN(const auto database, rocks::Database::open(unchanged));
  uint64_t bytes = attachments.bytes;
  rocksdb::CreateBackupOptions options;
  options.progress_callback = [&] { progress(bytes += kCopyStepBytes); };
  rocksdb::BackupID id = 0;
  rocks::StillDatabase still(database->db());
  SMGATE_TRY(copied(engine->CreateNewBackupWithMetadata(options, &still, wrapped_key, &id)));
  const Status whole = open_in_place(id, [&](const RocksOptions& copy) {
    return check_last_write(copy, still.GetLatestSequenceNumber());
  });
  if (!whole) {
    SMGATE_TRY(copied(engine->DeleteBackup(id)));
    return kBackupFailed("The copy was not whole, and has been removed. " + whole.error().message);
  }
  rocksdb::BackupInfo info;
  SMGATE_TRY(copied(engine->GetBackupInfo(id, &info)));
  return NewBackup{backup_of(info),
                   attachments.bytes + bytes_under(folder_ / kEngineFolder) - before,
                   std::move(attachments.damage)};
}

Status BackupFolder::keep_newest(uint32_t count) const {
  SMGATE_ASSIGN(std::vector<Backup> backups, list());
  std::unordered_set<std::string> used;
  {
    SMGATE_ASSIGN(const auto engine, open_backups<rocksdb::BackupEngine>(folder_));
    SMGATE_TRY(copied(engine->PurgeOldBackups(count)));
    for (const Backup& backup : backups) {
      if (backup.wrapped_key.empty()) SMGATE_TRY(copied(engine->DeleteBackup(backup.id)));
    }
  }
  SMGATE_ASSIGN(backups, list());
  for (const Backup& backup : backups) {
    SMGATE_TRY(open_in_place(backup.id, [&](const RocksOptions& store) -> Status {
      SMGATE_ASSIGN(const auto files, attachment_files_in(store));
      for (const auto& [name, size] : files) used.insert(name);
      return {};
    }));
  }
  return rocks::BlobFiles({folder_}).remove_all_but(used);
}

Status BackupFolder::check_files(uint32_t id) const {
  SMGATE_ASSIGN(const auto engine, open_backups<rocksdb::BackupEngineReadOnly>(folder_));
  const rocksdb::Status status = engine->VerifyBackup(id, true);
  if (status.ok()) return {};
  return reason::kDamaged("Backup " + std::to_string(id) + " is damaged: " + status.ToString());
}

Status BackupFolder::open_in_place(uint32_t id,
                                   const std::function<Status(const RocksOptions&)>& use) const {
  SMGATE_ASSIGN(const auto engine, open_backups<rocksdb::BackupEngineReadOnly>(folder_));
  rocksdb::BackupInfo info;
  SMGATE_TRY(copied(engine->GetBackupInfo(id, &info, true)));
  return use({.folder = info.name_for_open,
              .env = info.env_for_open.get(),
              .read_only = true,
              .attachments = rocks::BlobFiles::folder_of({folder_})});
}

Status BackupFolder::unpack(uint32_t id, const fs::path& store, const OnProgress& progress) const {
  SMGATE_ASSIGN(const auto engine, open_backups<rocksdb::BackupEngineReadOnly>(folder_));
  SMGATE_TRY(copied(engine->RestoreDBFromBackup(id, store, store)));
  SMGATE_ASSIGN(const auto files, attachment_files_in({store}));
  SMGATE_TRY(AttachmentCopier(rocks::BlobFiles::folder_of({folder_}),
                              rocks::BlobFiles::folder_of({store}), progress)
                 .copy_missing(files));
  return draw_new_epoch(store);
}

}  // namespace smgate::gateway
