#pragma once

#include <rocksdb/listener.h>

#include <map>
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
    uint64_t number = 0;
    std::string path;
  };

  void OnCompactionCompleted(rocksdb::DB* db, const rocksdb::CompactionJobInfo& job) override;
  std::vector<Table> take(uint32_t family);

  std::mutex mutex_;                               ///< Guards `tables_`.
  std::map<uint32_t, std::vector<Table>> tables_;  ///< By their family's id.
};

}  // namespace smgate::gateway::rocks
