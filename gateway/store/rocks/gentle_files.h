#pragma once

#include <rocksdb/file_system.h>

namespace smgate::gateway::rocks {

/// A file system that writes tables and frees deleted files a piece at a time, and rests between
/// the pieces, so that commits do not wait for a whole file.
class GentleFiles final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "smgate.GentleFiles"; }

  rocksdb::FileOptions OptimizeForCompactionTableWrite(
      const rocksdb::FileOptions& options,
      const rocksdb::ImmutableDBOptions& database) const override;
  /// A table's writer rests as Courtesy says.
  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

  /// Freeing blocks takes the disk's time on a mount with `discard`. RocksDB's own pacing needs a
  /// fixed rate, and lets deleted files pile up above it; this returns when the space is free.
  /// A file that has another name, as in a snapshot, keeps its bytes.
  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;
};

/// Frees a file's bytes as GentleFiles does, and leaves its name. False if it fails, or if the file
/// has another name, which keeps it whole.
bool empty_gently(const std::string& name);

}  // namespace smgate::gateway::rocks
