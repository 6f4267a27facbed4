#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace rocksdb {
class Env;
}

namespace smgate::test {

/// A file system for RocksDB whose write-ahead logs and attachments keep only what was synced, as
/// after a power cut.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  rocksdb::Env* env() const { return env_.get(); }

  std::atomic<bool> fail_syncs = false;
  std::atomic<int> syncs = 0;
  std::mutex stall;  ///< Syncs wait while a test holds it.

  // As the two above, for the files of attachments. A sync is counted before it waits.
  std::atomic<int> attachment_syncs = 0;
  std::mutex stall_attachments;

 private:
  std::unique_ptr<rocksdb::Env> env_;
};

/// Edits a closed store behind smgate's back: sets one key, or with an empty key, every key.
void overwrite_in_store(const std::filesystem::path& folder, const std::string& family,
                        const std::string& key, const std::string& value);

/// Passes every value of one column family of a closed store through `edit`.
void edit_in_store(const std::filesystem::path& folder, const std::string& family,
                   const std::function<void(std::string&)>& edit);

/// The bytes of the live keys and values in one column family of a closed store.
size_t live_bytes_in_store(const std::filesystem::path& folder, const std::string& family);

}  // namespace smgate::test
