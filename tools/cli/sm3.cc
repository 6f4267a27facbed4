#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>

#include "base/encoding.h"
#include "base/file.h"
#include "engine/engine.h"
#include "tools/cli/commands.h"
#include "tools/io/input.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

/// Files are hashed side by side, one to a vector lane.
constexpr size_t kFilesAtOnce = 64;
/// A pipe has to be held in memory, so an endless one must not be read to its end.
constexpr size_t kLongestPipe = size_t{1} << 30;

/// A file's bytes: mapped, so that its size does not matter, or else read.
class Content {
 public:
  explicit Content(const std::string& name) {
    struct stat info{};
    if (name == "-") {
      if (fstat(STDIN_FILENO, &info) == 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 &&
          map(STDIN_FILENO, info)) {
        lseek(STDIN_FILENO, 0, SEEK_END);
      }
    } else if (stat(name.c_str(), &info) == 0 && S_ISREG(info.st_mode)) {
      if (const int fd = open(name.c_str(), O_RDONLY | O_CLOEXEC); fd >= 0) {
        map(fd, info);
        close(fd);
      }
    }
    if (mapped_.empty()) read_ = read_message(name, kLongestPipe);
    if (!read_ && read_.error().code == Code::kInvalidArgument) {
      read_ =
          kFileError(name + " gives more than 1 GiB; save it to a file, which may be any size.");
    }
  }
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;
  ~Content() {
    if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
  }

  Result<ByteView> bytes() const {
    SMGATE_TRY(read_);
    return mapped_.empty() ? ByteView(*read_) : ByteView(mapped_.data(), mapped_.size());
  }

 private:
  bool map(int fd, const struct stat& info) {
    const auto size = static_cast<size_t>(info.st_size);
    void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (memory == MAP_FAILED) return false;
    madvise(memory, size, MADV_SEQUENTIAL);
    mapped_ = {static_cast<uint8_t*>(memory), size};
    return true;
  }

  MutableByteView mapped_;
  Result<Bytes> read_ = Bytes();
};

/// As in sha256sum, a backslash starts a line whose name had to be escaped.
std::string line_for(const engine::Digest& digest, const std::string& name) {
  std::string escaped;
  for (const char c : name) {
    if (c == '\\' || c == '\n' || c == '\r') escaped += '\\';
    escaped += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return (escaped == name ? "" : "\\") + to_hex(digest) + "  " + escaped + '\n';
}

}  // namespace

Status sm3(const std::vector<std::string>& files) {
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  Status status;
  for (size_t first = 0; first < files.size(); first += kFilesAtOnce) {
    const auto names =
        std::span(files).subspan(first, std::min(kFilesAtOnce, files.size() - first));
    std::deque<Content> contents;
    std::vector<engine::DigestJob> jobs(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      if (const auto bytes = contents.emplace_back(names[i]).bytes()) jobs[i].message = {*bytes};
    }
    engine.digest(jobs);
    for (size_t i = 0; i < names.size(); ++i) {
      if (const auto bytes = contents[i].bytes()) {
        SMGATE_TRY(print(line_for(jobs[i].digest, names[i])));
      } else {
        complain(bytes.error());
        status = kReported({});
      }
    }
  }
  return status;
}

}  // namespace smgate::tools
