#pragma once

#include <filesystem>

#include "base/result.h"

namespace smgate::gateway {

/// What can be done with a store because its files are on this machine. Thread-safe; every call
/// blocks.
class StoreFiles {
 public:
  virtual ~StoreFiles() = default;

  /// Makes `folder`, on the same file system, a store with all that has been committed. It is
  /// mostly hard links, and must be opened read-only.
  virtual Status snapshot(const std::filesystem::path& folder) = 0;

  /// Rewrites the files that hold earlier values of the deployment's wrapped key.
  virtual Status purge_wrapped_key() = 0;
};

}  // namespace smgate::gateway
