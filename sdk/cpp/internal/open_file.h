#pragma once

#include <filesystem>
#include <utility>

#include "base/descriptor.h"
#include "base/file.h"

namespace smgate::sdk::internal {

/// A file or folder that is open, for what is too large to read at once or has to be locked. Every
/// failure is a FILE_ERROR that names it.
class OpenFile {
 public:
  /// `flags` are open(2)'s. A file that they create is for its owner alone.
  static Result<OpenFile> open(std::filesystem::path path, int flags);

  const std::filesystem::path& path() const { return path_; }
  /// Fails for anything but a regular file.
  Result<uint64_t> size() const;
  /// Gives fewer bytes only at the end of the file.
  Result<Bytes> read(uint64_t offset, size_t size) const;
  Status write(uint64_t offset, ByteView bytes) const;
  Status truncate(uint64_t size) const;
  Status sync() const;

  /// Waits for whoever has it locked, and holds the lock until it is closed.
  Status lock() const;
  /// As `lock`, but fails in place of waiting.
  Status lock_at_once() const;

 private:
  OpenFile(std::filesystem::path path, int fd) : path_(std::move(path)), fd_(fd) {}

  std::filesystem::path path_;
  Descriptor fd_;
};

}  // namespace smgate::sdk::internal
