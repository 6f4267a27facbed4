#include "gateway/store/rocks/blob_files.h"

#include <rocksdb/env.h>

#include "base/byte_io.h"
#include "base/encoding.h"
#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {
namespace {

constexpr std::string_view kBlobSuffix = ".chunks";

Status checked(const rocksdb::Status& status) {
  if (status.ok()) return {};
  if (status.IsNoSpace()) {
    return reason::kDiskFull("The gateway's disk is full; retry once space has been freed.",
                             std::chrono::seconds(5));
  }
  return reason::kStoreFailed("An attachment's file could not be written (" + status.ToString() +
                                  "); the operator should check the disk.",
                              std::chrono::seconds(1));
}

Status sync_folder(rocksdb::Env& env, const std::filesystem::path& path) {
  std::unique_ptr<rocksdb::Directory> folder;
  SMGATE_TRY(checked(env.NewDirectory(path, &folder)));
  return checked(folder->Fsync());
}

Status create_file(rocksdb::Env& env, const std::filesystem::path& path) {
  const std::filesystem::path folder = path.parent_path();
  SMGATE_TRY(checked(env.CreateDirIfMissing(folder)));
  SMGATE_TRY(sync_folder(env, folder.parent_path()));
  // After a write whose outcome is unknown, the store may count bytes that are in it already.
  if (env.FileExists(path).IsNotFound()) {
    std::unique_ptr<rocksdb::WritableFile> file;
    SMGATE_TRY(checked(env.NewWritableFile(path, &file, {})));
    SMGATE_TRY(checked(file->Close()));
  }
  return sync_folder(env, folder);
}

}  // namespace

BlobFiles::BlobFiles(const RocksOptions& options)
    : folder_(folder_of(options)),
      env_(options.env != nullptr ? *options.env : *rocksdb::Env::Default()) {}

std::filesystem::path BlobFiles::folder_of(const RocksOptions& options) {
  return options.attachments.empty() ? options.folder / "attachments" : options.attachments;
}

std::string BlobFiles::name_of(TenantId tenant, const Blob& blob) {
  return to_hex(ByteWriter().u64(number_of(tenant)).u64(blob.serial).view()).append(kBlobSuffix);
}

Status BlobFiles::write(const std::string& name, uint64_t offset, ByteView bytes) const {
  if (offset == 0) SMGATE_TRY(create_file(env_, folder_ / name));
  std::unique_ptr<rocksdb::RandomRWFile> file;
  SMGATE_TRY(checked(env_.NewRandomRWFile(folder_ / name, &file, {})));
  SMGATE_TRY(checked(file->Write(offset, bytes.chars())));
  SMGATE_TRY(checked(file->Sync()));
  return checked(file->Close());
}

Result<Bytes> BlobFiles::read(const std::string& name, uint64_t offset, size_t size,
                              bool uncached) const {
  const auto lost = [&] {
    return read_error(rocksdb::Status::Corruption("attachments/" + name, "missing or cut short"));
  };
  std::unique_ptr<rocksdb::RandomAccessFile> file;
  rocksdb::Status status = env_.NewRandomAccessFile(folder_ / name, &file, {});
  if (!status.ok()) {
    return env_.FileExists(folder_ / name).IsNotFound() ? lost() : read_error(status);
  }
  if (uncached) file->InvalidateCache(offset, size).PermitUncheckedError();
  Bytes bytes(size, '\0');
  rocksdb::Slice filled;
  status = file->Read(offset, size, &filled, bytes.data());
  if (uncached) file->InvalidateCache(offset, size).PermitUncheckedError();
  if (!status.ok()) return read_error(status);
  if (filled.size() != size) return lost();
  return bytes;
}

Status BlobFiles::remove(const std::string& name) const {
  const auto turn = hold_off_removals();
  if (env_.FileExists(folder_ / name).IsNotFound()) return {};
  return checked(env_.DeleteFile(folder_ / name));
}

Status BlobFiles::link_all_into(const std::filesystem::path& folder) const {
  if (env_.FileExists(folder_).IsNotFound()) return {};
  std::vector<std::string> present;
  SMGATE_TRY(checked(env_.GetChildren(folder_, &present)));
  SMGATE_TRY(checked(env_.CreateDir(folder)));
  for (const std::string& name : present) {
    if (name.ends_with(kBlobSuffix))
      SMGATE_TRY(checked(env_.LinkFile(folder_ / name, folder / name)));
  }
  return {};
}

Status BlobFiles::remove_all_but(const std::unordered_set<std::string>& names) const {
  if (env_.FileExists(folder_).IsNotFound()) return {};
  std::vector<std::string> present;
  SMGATE_TRY(checked(env_.GetChildren(folder_, &present)));
  for (const std::string& name : present) {
    if (name.ends_with(kBlobSuffix) && !names.contains(name)) SMGATE_TRY(remove(name));
  }
  return {};
}

}  // namespace smgate::gateway::rocks
