#pragma once

#include <rocksdb/utilities/stackable_db.h>

namespace smgate::gateway::rocks {

/// A database that is open read-only and that nobody is writing, as the backup engine has to see
/// it. RocksDB 9 leaves such a database's write-ahead logs out of its files, and so the newest
/// mail.
class StillDatabase final : public rocksdb::StackableDB {
 public:
  explicit StillDatabase(rocksdb::DB& borrowed)
      : StackableDB(std::shared_ptr<rocksdb::DB>(&borrowed, [](rocksdb::DB*) {})) {}

  rocksdb::Status GetLiveFilesStorageInfo(
      const rocksdb::LiveFilesStorageInfoOptions& options,
      std::vector<rocksdb::LiveFileStorageInfo>* files) override;
};

}  // namespace smgate::gateway::rocks
