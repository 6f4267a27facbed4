#pragma once

#include <rocksdb/listener.h>
#include <sys/resource.h>
#include <unistd.h>

#include <utility>

namespace smgate::gateway::rocks {

/// Has RocksDB's own threads give way to mail when the cores are busy, so that a compaction takes
/// a little from many messages and not much from a few. RocksDB can only set them to the lowest
/// priority of all, at which they could fall behind until it stalls the writes.
class Courtesy final : public rocksdb::EventListener {
 public:
  /// For the calling thread.
  static void give_way() {
    constexpr int kNiceness = 6;  // A quarter of another thread's share.
    thread_local bool done = false;
    if (std::exchange(done, true)) return;
    const auto thread = static_cast<id_t>(gettid());
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNiceness);
  }

 private:
  void OnFlushBegin(rocksdb::DB* /*db*/, const rocksdb::FlushJobInfo& /*job*/) override {
    give_way();
  }
  void OnCompactionBegin(rocksdb::DB* /*db*/, const rocksdb::CompactionJobInfo& /*job*/) override {
    give_way();
  }
};

}  // namespace smgate::gateway::rocks
