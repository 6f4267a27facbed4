#include "gateway/store/rocks/still_database.h"

#include <rocksdb/transaction_log.h>

#include <algorithm>
#include <filesystem>

namespace smgate::gateway::rocks {

rocksdb::Status StillDatabase::GetLiveFilesStorageInfo(
    const rocksdb::LiveFilesStorageInfoOptions& options,
    std::vector<rocksdb::LiveFileStorageInfo>* files) {
  rocksdb::VectorLogPtr logs;
  rocksdb::Status status = StackableDB::GetLiveFilesStorageInfo(options, files);
  if (status.ok()) status = GetSortedWalFiles(logs);
  for (const auto& log : logs) {
    const std::string name = std::filesystem::path(log->PathName()).filename();
    if (std::ranges::count(*files, name, &rocksdb::LiveFileStorageInfo::relative_filename) > 0)
      continue;
    rocksdb::LiveFileStorageInfo& file = files->emplace_back();
    file.directory = GetName();
    file.relative_filename = name;
    file.file_number = log->LogNumber();
    file.file_type = rocksdb::kWalFile;
    file.size = log->SizeFileBytes();
    file.trim_to_size = true;
    if (options.include_checksum_info) {
      file.file_checksum_func_name = rocksdb::kUnknownFileChecksumFuncName;
    }
  }
  return status;
}

}  // namespace smgate::gateway::rocks
