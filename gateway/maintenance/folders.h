#pragma once

// Files and folders, for commands that work beside a gateway.

#include <filesystem>
#include <utility>

#include "base/result.h"

namespace smgate::gateway {

inline constexpr Reason kFolderBusy{Code::kFailedPrecondition, "FOLDER_BUSY"};

/// An advisory lock, which ends with this object or its process. Taking one creates nothing, and
/// fails with FOLDER_BUSY rather than wait.
class FolderLock {
 public:
  enum Kind { kShared, kExclusive };

  static Result<FolderLock> take(const std::filesystem::path& folder, Kind kind);
  /// Keeps a gateway from opening the RocksDB in a folder. It is busy if one has.
  static Result<FolderLock> keep_gateway_out(const std::filesystem::path& store);

  FolderLock(FolderLock&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FolderLock& operator=(FolderLock&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FolderLock();

 private:
  explicit FolderLock(int fd) : fd_(fd) {}

  int fd_;
};

/// True also if it cannot be told, so that nothing is made in place of what cannot be seen.
bool may_exist(const std::filesystem::path& path);

/// Does nothing to a folder that exists.
Status make_private_folder(const std::filesystem::path& folder);

Status remove_tree(const std::filesystem::path& path);

/// Renames, and syncs the folder that `to` is in.
Status move_durably(const std::filesystem::path& from, const std::filesystem::path& to);

/// If this is root, gives what root owns in a folder to that folder's owner, who could not open it.
Status hand_to_owner(const std::filesystem::path& folder);

/// Gives a file the owner, group and permissions of another.
Status match_access(const std::filesystem::path& file, const std::filesystem::path& model);

}  // namespace smgate::gateway
