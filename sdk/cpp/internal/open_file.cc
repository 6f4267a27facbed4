#include "sdk/cpp/internal/open_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace smgate::sdk::internal {

Result<OpenFile> OpenFile::open(std::filesystem::path path, int flags) {
  const int fd = ::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (fd < 0) return cannot("open", path);
  return OpenFile(std::move(path), fd);
}

Result<uint64_t> OpenFile::size() const {
  struct stat info{};
  if (fstat(fd_.get(), &info) != 0) return cannot("read", path_);
  if (!S_ISREG(info.st_mode)) return kFileError(path_.string() + " is not a regular file.");
  return static_cast<uint64_t>(info.st_size);
}

Result<Bytes> OpenFile::read(uint64_t offset, size_t size) const {
  Bytes bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t got =
        pread(fd_.get(), &bytes[done], size - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return cannot("read", path_);
    if (got > 0) done += static_cast<size_t>(got);
  }
  bytes.resize(done);
  return bytes;
}

Status OpenFile::write(uint64_t offset, ByteView bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        pwrite(fd_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (written < 0 && errno != EINTR) return cannot("write", path_);
    if (written > 0) done += static_cast<size_t>(written);
  }
  return {};
}

Status OpenFile::truncate(uint64_t size) const {
  return ftruncate(fd_.get(), static_cast<off_t>(size)) == 0 ? Status() : cannot("write", path_);
}

Status OpenFile::sync() const { return fsync(fd_.get()) == 0 ? Status() : cannot("sync", path_); }

Status OpenFile::lock() const {
  while (flock(fd_.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return cannot("lock", path_);
  }
  return {};
}

Status OpenFile::lock_at_once() const {
  if (flock(fd_.get(), LOCK_EX | LOCK_NB) == 0) return {};
  if (errno != EWOULDBLOCK) return cannot("lock", path_);
  return kFileError("Another thread or program is writing " + path_.string() + "; let it finish.");
}

}  // namespace smgate::sdk::internal
