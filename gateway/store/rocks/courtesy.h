#pragma once

#include <rocksdb/listener.h>

namespace smgate::gateway::rocks {

/// Has RocksDB's own threads give way to mail, so that a flush or a compaction takes a little from
/// many messages and not much from a few. They run at a lower priority, and keep a Pace, since a
/// scheduler may still leave one a core to itself while mail waits for the other. RocksDB can only
/// set them to the lowest priority of all, or to a fixed rate, at which they could fall behind
/// until it stalls the writes.
class Courtesy final : public rocksdb::EventListener {
 public:
  /// Lowers the calling thread's priority.
  static void give_way();
  /// For a flush or a compaction to call often. It does nothing outside one.
  static void rest_if_due();

 private:
  void OnFlushBegin(rocksdb::DB* db, const rocksdb::FlushJobInfo& job) override;
  void OnFlushCompleted(rocksdb::DB* db, const rocksdb::FlushJobInfo& job) override;
  void OnCompactionBegin(rocksdb::DB* db, const rocksdb::CompactionJobInfo& job) override;
  void OnCompactionCompleted(rocksdb::DB* db, const rocksdb::CompactionJobInfo& job) override;
};

}  // namespace smgate::gateway::rocks
