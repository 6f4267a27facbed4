#pragma once

#include <rocksdb/file_system.h>

namespace smgate::gateway::rocks {

/// A file system that gives a deleted file's space back a piece at a time. Where freeing blocks
/// takes the disk's time, as it does on a mount with `discard`, every commit would otherwise wait
/// for the whole file. RocksDB's own pacing needs a fixed rate, and lets deleted files pile up
/// above it. This rests after each piece, and returns when the space is free.
class GentleFiles final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "smgate.GentleFiles"; }

  /// A file that has another name, as in a snapshot, keeps its bytes.
  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;
};

}  // namespace smgate::gateway::rocks
