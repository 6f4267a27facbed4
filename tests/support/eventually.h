#pragma once

#include <filesystem>
#include <functional>
#include <thread>

namespace smgate::test {

/// Waits for what another thread is about to do. False if it has not happened within a minute.
inline bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 6000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

/// For files that RocksDB may be removing.
inline uint64_t size_or_zero(const std::filesystem::path& file) {
  std::error_code gone;
  const uint64_t size = std::filesystem::file_size(file, gone);
  return gone ? 0 : size;
}

}  // namespace smgate::test
