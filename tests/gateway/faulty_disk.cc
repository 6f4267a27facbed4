#include "tests/gateway/faulty_disk.h"

#include <rocksdb/db.h>
#include <rocksdb/env.h>

#include <stdexcept>
#include <utility>

namespace smgate::test {
namespace {

class UnsyncedLog final : public rocksdb::WritableFile {
 public:
  UnsyncedLog(FaultyDisk& disk, std::unique_ptr<WritableFile> file)
      : disk_(disk), file_(std::move(file)) {}

  using WritableFile::Append;
  rocksdb::Status Append(const rocksdb::Slice& data) override {
    unsynced_.append(data.data(), data.size());
    return rocksdb::Status::OK();
  }
  rocksdb::Status Flush() override { return rocksdb::Status::OK(); }
  rocksdb::Status Close() override { return file_->Close(); }
  uint64_t GetFileSize() override { return file_->GetFileSize() + unsynced_.size(); }
  rocksdb::Status Sync() override {
    const std::scoped_lock lock(disk_.stall);
    if (disk_.fail_syncs) return rocksdb::Status::IOError("the test's disk has failed");
    ++disk_.syncs;
    return file_->Append(std::exchange(unsynced_, {}));
  }

 private:
  FaultyDisk& disk_;
  std::unique_ptr<WritableFile> file_;
  std::string unsynced_;
};

class UnsyncedAttachment final : public rocksdb::RandomRWFileWrapper {
 public:
  UnsyncedAttachment(FaultyDisk& disk, std::unique_ptr<RandomRWFile> file)
      : RandomRWFileWrapper(file.get()), disk_(disk), file_(std::move(file)) {}

  rocksdb::Status Write(uint64_t offset, const rocksdb::Slice& data) override {
    unsynced_.emplace_back(offset, data.ToString());
    return rocksdb::Status::OK();
  }
  rocksdb::Status Sync() override {
    ++disk_.attachment_syncs;
    disk_.attachment_syncs.notify_all();
    const std::scoped_lock lock(disk_.stall_attachments);
    if (disk_.fail_syncs) return rocksdb::Status::IOError("the test's disk has failed");
    for (const auto& [offset, data] : std::exchange(unsynced_, {})) {
      if (rocksdb::Status status = file_->Write(offset, data); !status.ok()) return status;
    }
    return rocksdb::Status::OK();
  }

 private:
  FaultyDisk& disk_;
  std::unique_ptr<RandomRWFile> file_;
  std::vector<std::pair<uint64_t, std::string>> unsynced_;
};

class FaultyEnv final : public rocksdb::EnvWrapper {
 public:
  explicit FaultyEnv(FaultyDisk& disk) : EnvWrapper(Env::Default()), disk_(disk) {}

  const char* Name() const override { return "FaultyEnv"; }

  rocksdb::Status NewWritableFile(const std::string& name,
                                  std::unique_ptr<rocksdb::WritableFile>* file,
                                  const rocksdb::EnvOptions& options) override {
    rocksdb::Status status = target()->NewWritableFile(name, file, options);
    if (status.ok() && name.ends_with(".log")) {
      *file = std::make_unique<UnsyncedLog>(disk_, std::move(*file));
    }
    return status;
  }

  rocksdb::Status NewRandomRWFile(const std::string& name,
                                  std::unique_ptr<rocksdb::RandomRWFile>* file,
                                  const rocksdb::EnvOptions& options) override {
    rocksdb::Status status = target()->NewRandomRWFile(name, file, options);
    if (status.ok()) *file = std::make_unique<UnsyncedAttachment>(disk_, std::move(*file));
    return status;
  }

 private:
  FaultyDisk& disk_;
};

void require(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

using Visit = std::function<void(rocksdb::DB&, rocksdb::ColumnFamilyHandle*, rocksdb::Iterator&)>;

void visit_family(const std::filesystem::path& folder, const std::string& wanted,
                  const Visit& visit) {
  std::vector<std::string> names;
  require(rocksdb::DB::ListColumnFamilies({}, folder, &names));
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
  for (const std::string& name : names) {
    families.emplace_back(name, rocksdb::ColumnFamilyOptions());
    families.back().options.level_compaction_dynamic_level_bytes = true;
    if (name == "ids") families.back().options.num_levels = 64;
  }
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  rocksdb::DB* opened = nullptr;
  require(rocksdb::DB::Open(rocksdb::DBOptions(), folder, families, &handles, &opened));
  const std::unique_ptr<rocksdb::DB> db(opened);
  for (rocksdb::ColumnFamilyHandle* handle : handles) {
    if (handle->GetName() == wanted) {
      const std::unique_ptr<rocksdb::Iterator> at(db->NewIterator({}, handle));
      for (at->SeekToFirst(); at->Valid(); at->Next()) visit(*db, handle, *at);
    }
    require(db->DestroyColumnFamilyHandle(handle));
  }
}

}  // namespace

FaultyDisk::FaultyDisk() : env_(std::make_unique<FaultyEnv>(*this)) {}
FaultyDisk::~FaultyDisk() = default;

void overwrite_in_store(const std::filesystem::path& folder, const std::string& family,
                        const std::string& key, const std::string& value) {
  visit_family(folder, family, [&](rocksdb::DB& db, auto* handle, rocksdb::Iterator& at) {
    if (key.empty() || at.key() == key) require(db.Put({}, handle, at.key(), value));
  });
}

void edit_in_store(const std::filesystem::path& folder, const std::string& family,
                   const std::function<void(std::string&)>& edit) {
  visit_family(folder, family, [&](rocksdb::DB& db, auto* handle, rocksdb::Iterator& at) {
    std::string value = at.value().ToString();
    edit(value);
    require(db.Put({}, handle, at.key(), value));
  });
}

size_t live_bytes_in_store(const std::filesystem::path& folder, const std::string& family) {
  size_t bytes = 0;
  visit_family(folder, family, [&](rocksdb::DB& /*db*/, auto* /*handle*/, rocksdb::Iterator& at) {
    bytes += at.key().size() + at.value().size();
  });
  return bytes;
}

}  // namespace smgate::test
