#include "gateway/store/rocks/gentle_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace smgate::gateway::rocks {
namespace {

constexpr off_t kPieceBytes = off_t{1} << 20;
/// Time for a commit. A piece may also have been slow because this thread had to wait for a core.
constexpr std::chrono::nanoseconds kLongestRest = std::chrono::milliseconds(2);

/// Whatever this leaves is freed when the file is closed.
void whittle(int file) {
  struct stat facts{};
  if (fstat(file, &facts) != 0 || facts.st_nlink > 0) return;
  for (off_t size = facts.st_size - kPieceBytes; size > 0; size -= kPieceBytes) {
    const auto start = std::chrono::steady_clock::now();
    if (ftruncate(file, size) != 0) return;
    std::this_thread::sleep_for(std::min(std::chrono::steady_clock::now() - start, kLongestRest));
  }
}

}  // namespace

rocksdb::IOStatus GentleFiles::DeleteFile(const std::string& name,
                                          const rocksdb::IOOptions& options,
                                          rocksdb::IODebugContext* debug) {
  // The name goes first, so that a crash cannot leave part of a file under it.
  const int file = open(name.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
  rocksdb::IOStatus status = target()->DeleteFile(name, options, debug);
  if (file >= 0) {
    whittle(file);
    close(file);
  }
  return status;
}

}  // namespace smgate::gateway::rocks
