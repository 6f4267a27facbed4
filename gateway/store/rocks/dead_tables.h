#pragma once

#include <rocksdb/listener.h>

#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

namespace smgate::gateway::rocks {

/// The tables that compactions have replaced. RocksDB deletes none that is newer than its oldest
/// running job, which might have written it. So a long merge of ids would keep on disk all the mail
/// and records that were deleted meanwhile. Thread-safe.
class DeadTables final : public rocksdb::EventListener {
 public:
  /// Frees the bytes of those in `family` that RocksDB keeps for that reason alone, and leaves it
  /// their names to delete. Any that a reader or a snapshot may need waits for a later call.
  /// Blocks.
  void empty_out(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family, const std::stop_token& stop);

 private:
  struct Table {
    uint32_t family = 0;
    uint64_t number = 0;
    std::string path;
  };

  void OnCompactionCompleted(rocksdb::DB* db, const rocksdb::CompactionJobInfo& job) override;
  std::vector<Table> take(uint32_t family);

  std::mutex mutex_;  ///< Guards `tables_`.
  std::vector<Table> tables_;
};

}  // namespace smgate::gateway::rocks
