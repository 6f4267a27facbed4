#include "gateway/maintenance/folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

namespace smgate::gateway {
namespace {

namespace fs = std::filesystem;

/// Works through descriptors, since the owner could put a link in a path's way meanwhile. A file
/// with a second name may be someone else's, and is left.
bool hand_over(int parent, const char* name, const struct stat& owner) {
  const int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0) return errno == ENOENT;
  struct stat facts{};
  bool ok = fstat(fd, &facts) == 0;
  const bool is_folder = S_ISDIR(facts.st_mode);
  if (ok && facts.st_uid == 0 && (is_folder || (S_ISREG(facts.st_mode) && facts.st_nlink == 1))) {
    ok = fchownat(fd, "", owner.st_uid, owner.st_gid, AT_EMPTY_PATH) == 0;
  }
  if (ok && is_folder) {
    const int listed = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR* entries = fdopendir(listed);
    ok = entries != nullptr;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
    while (const dirent* entry = ok ? readdir(entries) : nullptr) {
      const std::string_view child = entry->d_name;
      if (child != "." && child != "..") ok = hand_over(fd, entry->d_name, owner);
    }
    if (entries != nullptr) closedir(entries);
  }
  close(fd);
  return ok;
}

}  // namespace

Result<FolderLock> FolderLock::take(const fs::path& folder, Kind kind) {
  FolderLock lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.fd_ < 0) return cannot("open", folder);
  if (flock(lock.fd_, (kind == kShared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) return cannot("lock", folder);
  return kFolderBusy("Another smgate command is at work in " + folder.string() +
                     "; try again when it has ended.");
}

Result<FolderLock> FolderLock::keep_gateway_out(const fs::path& store) {
  const fs::path file = store / "LOCK";
  FolderLock lock(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (lock.fd_ < 0 && errno == ENOENT) return lock;  // RocksDB has never had it open.
  if (lock.fd_ < 0) return cannot("open", file);
  struct flock whole{};
  whole.l_type = F_RDLCK;
  if (fcntl(lock.fd_, F_OFD_SETLK, &whole) == 0) return lock;
  if (errno != EAGAIN && errno != EACCES) return cannot("lock", file);
  return kFolderBusy("A gateway is using the store in " + store.string() + "; stop it first.");
}

FolderLock::~FolderLock() {
  if (fd_ >= 0) close(fd_);
}

bool may_exist(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error) || error;
}

Status make_private_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) return cannot("create the folder", folder, error);
  return {};
}

Status remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) return cannot("remove", path, error);
  return {};
}

Status move_durably(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return cannot("move", from);
  return sync_folder(to.parent_path());
}

Status hand_to_owner(const fs::path& folder) {
  struct stat owner{};
  if (geteuid() != 0 || stat(folder.c_str(), &owner) != 0 || owner.st_uid == 0) return {};
  if (hand_over(AT_FDCWD, (folder / ".").c_str(), owner)) return {};
  return cannot("give its owner everything in", folder);
}

Status match_access(const fs::path& file, const fs::path& model) {
  struct stat wanted{};
  if (stat(model.c_str(), &wanted) != 0) return cannot("read", model);
  if (geteuid() == 0 && lchown(file.c_str(), wanted.st_uid, wanted.st_gid) != 0) {
    return cannot("set the owner of", file);
  }
  // Anyone else has made it with a group that may be the wrong one, so it stays private.
  const mode_t mode = wanted.st_mode & (geteuid() == 0 ? 0640 : 0600);
  if (fchmodat(AT_FDCWD, file.c_str(), mode, AT_SYMLINK_NOFOLLOW) == 0) return {};
  return cannot("set the permissions of", file);
}

}  // namespace smgate::gateway
