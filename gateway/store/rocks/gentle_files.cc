#include "gateway/store/rocks/gentle_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

#include "gateway/store/rocks/courtesy.h"

namespace smgate::gateway::rocks {
namespace {

/// Less than a stint's work, since a table's writer can rest only between pieces.
constexpr size_t kTablePieceBytes = size_t{64} << 10;
constexpr off_t kFreedPieceBytes = off_t{1} << 20;
/// Time for a commit. A piece may also have been slow because this thread had to wait for a core.
constexpr std::chrono::nanoseconds kLongestRest = std::chrono::milliseconds(2);

/// Keeps a name from being deleted between the opening of its file and the counting of its names,
/// when the one that is left would be a snapshot's.
constinit std::mutex names_mutex;

int open_to_whittle(const std::string& name) {
  return open(name.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
}

bool has_names(int file, nlink_t count) {
  struct stat facts{};
  return fstat(file, &facts) == 0 && facts.st_nlink == count;
}

/// Frees all but the first piece.
bool whittle(int file) {
  for (off_t size = lseek(file, 0, SEEK_END) - kFreedPieceBytes; size > 0;
       size -= kFreedPieceBytes) {
    const auto start = std::chrono::steady_clock::now();
    if (ftruncate(file, size) != 0) return false;
    std::this_thread::sleep_for(std::min(std::chrono::steady_clock::now() - start, kLongestRest));
  }
  return true;
}

class PacedTable final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  using FSWritableFileOwnerWrapper::Append;
  using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;

  rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                           rocksdb::IODebugContext* debug) override {
    Courtesy::rest_if_due();
    return target()->Append(data, options, debug);
  }
};

}  // namespace

rocksdb::FileOptions GentleFiles::OptimizeForCompactionTableWrite(
    const rocksdb::FileOptions& options, const rocksdb::ImmutableDBOptions& database) const {
  rocksdb::FileOptions result = target()->OptimizeForCompactionTableWrite(options, database);
  result.writable_file_max_buffer_size = kTablePieceBytes;
  return result;
}

rocksdb::IOStatus GentleFiles::NewWritableFile(const std::string& name,
                                               const rocksdb::FileOptions& options,
                                               std::unique_ptr<rocksdb::FSWritableFile>* file,
                                               rocksdb::IODebugContext* debug) {
  rocksdb::IOStatus status = target()->NewWritableFile(name, options, file, debug);
  if (status.ok() && name.ends_with(".sst")) *file = std::make_unique<PacedTable>(std::move(*file));
  return status;
}

rocksdb::IOStatus GentleFiles::DeleteFile(const std::string& name,
                                          const rocksdb::IOOptions& options,
                                          rocksdb::IODebugContext* debug) {
  // The name goes first, so that a crash cannot leave part of a file under it.
  const int file = open_to_whittle(name);
  std::unique_lock lock(names_mutex);
  rocksdb::IOStatus status = target()->DeleteFile(name, options, debug);
  lock.unlock();
  if (file >= 0) {
    if (has_names(file, 0)) whittle(file);
    close(file);
  }
  return status;
}

bool empty_gently(const std::string& name) {
  std::unique_lock lock(names_mutex);
  const int file = open_to_whittle(name);
  if (file < 0) return false;
  const bool is_only_name = has_names(file, 1);
  lock.unlock();
  const bool emptied = is_only_name && whittle(file) && ftruncate(file, 0) == 0;
  close(file);
  return emptied;
}

}  // namespace smgate::gateway::rocks
