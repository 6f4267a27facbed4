#include "tools/cli/saving.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/encoding.h"
#include "base/file.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;

/// Leaves room, within a file system's 255 bytes, for a prefix and a temporary suffix.
constexpr size_t kLongestFileName = 200;

/// U+202A to U+202E and U+2066 to U+2069, which can make "gpj.exe" show as "exe.jpg".
bool reorders_text(std::string_view name) {
  for (; name.size() >= 3; name.remove_prefix(1)) {
    const std::string_view character = name.substr(0, 3);
    if ((character >= "\xe2\x80\xaa" && character <= "\xe2\x80\xae") ||
        (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9")) {
      return true;
    }
  }
  return false;
}

/// A leading dash would pass for an option when a shell expands `*`.
bool is_harmless(const std::string& name) {
  return !name.empty() && name.size() <= kLongestFileName && is_plain_text(name) &&
         !name.starts_with('.') && !name.starts_with('-') &&
         name.find_first_of("/\\\t\n") == std::string::npos && !reorders_text(name);
}

/// Makes the folder, if need be, in a way that lasts through a power cut.
Status make_folder(const fs::path& folder) {
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  if (error) return cannot("make", folder, error);
  if (!made) return {};
  const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  return opened.get() >= 0 && syncfs(opened.get()) == 0 ? Status() : cannot("sync", folder);
}

}  // namespace

Result<fs::path> free_path_in(const fs::path& folder, const std::string& wished, ByteView id) {
  SMGATE_TRY(make_folder(folder));
  const std::string name = is_harmless(wished) ? wished : to_hex(id);
  fs::path path = folder / name;
  std::error_code error;
  for (int copy = 2; fs::exists(fs::symlink_status(path, error)); ++copy) {
    path = folder / (std::to_string(copy) + "-" + name);
  }
  return path;
}

Status sync_stdout() {
  struct stat info{};
  if (fstat(STDOUT_FILENO, &info) != 0 || !S_ISREG(info.st_mode)) return {};
  return fdatasync(STDOUT_FILENO) == 0 ? Status() : kFileError("Cannot sync stdout to the disk.");
}

}  // namespace smgate::tools
