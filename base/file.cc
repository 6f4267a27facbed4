#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/encoding.h"
#include "base/random.h"

namespace smgate {
namespace {

namespace fs = std::filesystem;

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags) : fd_(open(path.c_str(), flags | O_CLOEXEC, 0600)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

Error failure(const std::string& verb, const fs::path& path) {
  const std::error_code cause(errno, std::generic_category());
  return kFileError("Cannot " + verb + " " + path.string() + ": " + cause.message() + ".");
}

bool write_and_sync(int fd, ByteView content) {
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content = content.subspan(static_cast<size_t>(written));
  }
  return fsync(fd) == 0;
}

}  // namespace

Result<Bytes> read_file(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  if (file.get() < 0) return failure("read", path);
  constexpr size_t kChunk = size_t{64} << 10;
  Bytes content;
  for (size_t size = 0;;) {
    content.resize(size + kChunk);
    const ssize_t got = read(file.get(), content.data() + size, kChunk);
    if (got < 0 && errno != EINTR) return failure("read", path);
    if (got > 0) size += static_cast<size_t>(got);
    if (got == 0) {
      content.resize(size);
      return content;
    }
  }
}

Status write_private_file(const fs::path& path, ByteView content, IfExists if_exists) {
  const fs::path draft = path.string() + "." + to_hex(random_bytes(4)) + ".tmp";
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file.get() < 0) return failure("write", path);

  const auto publish = if_exists == IfExists::kReplace ? rename : link;
  Status status;
  if (!write_and_sync(file.get(), content) || publish(draft.c_str(), path.c_str()) != 0) {
    status = failure("write", path);
  }
  unlink(draft.c_str());
  SMGATE_TRY(status);

  const Descriptor folder(path.has_parent_path() ? path.parent_path() : ".", O_RDONLY);
  if (folder.get() < 0 || fsync(folder.get()) != 0) return failure("sync the folder of", path);
  return {};
}

}  // namespace smgate
