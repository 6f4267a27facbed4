#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "base/encoding.h"
#include "base/random.h"

namespace smgate {
namespace {

namespace fs = std::filesystem;

Descriptor open_private(const fs::path& path, int flags) {
  return Descriptor(open(path.c_str(), flags | O_CLOEXEC, 0600));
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

Error cannot(const std::string& verb, const fs::path& path, const std::error_code& cause) {
  return kFileError("Cannot " + verb + " " + path.string() + ": " + cause.message() + ".");
}

Status sync_folder(const fs::path& folder) {
  const fs::path named = folder.empty() ? "." : folder;
  const Descriptor opened = open_private(named, O_RDONLY | O_DIRECTORY);
  if (opened.get() < 0 || fsync(opened.get()) != 0) return cannot("sync", named);
  return {};
}

Result<Bytes> read_file(const fs::path& path) {
  const Descriptor file = open_private(path, O_RDONLY);
  if (file.get() < 0) return cannot("read", path);
  constexpr size_t kChunk = size_t{64} << 10;
  Bytes content;
  for (size_t size = 0;;) {
    content.resize(size + kChunk);
    const ssize_t got = read(file.get(), content.data() + size, kChunk);
    if (got < 0 && errno != EINTR) return cannot("read", path);
    if (got > 0) size += static_cast<size_t>(got);
    if (got == 0) {
      content.resize(size);
      return content;
    }
  }
}

Result<Bytes> read_trimmed_file(const fs::path& path) {
  SMGATE_ASSIGN(Bytes text, read_file(path));
  text.resize(text.find_last_not_of(" \t\r\n") + 1);
  return text;
}

fs::path this_program() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored);
}

Status write_private_file(const fs::path& path, ByteView content, IfExists if_exists) {
  const fs::path draft = path.string() + "." + to_hex(random_bytes(4)) + ".tmp";
  const Descriptor file = open_private(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file.get() < 0) return cannot("write", path);

  const auto publish = if_exists == IfExists::kReplace ? rename : link;
  Status status;
  if (!write_and_sync(file.get(), content) || publish(draft.c_str(), path.c_str()) != 0) {
    status = cannot("write", path);
  }
  unlink(draft.c_str());
  SMGATE_TRY(status);

  return sync_folder(path.parent_path());
}

}  // namespace smgate
