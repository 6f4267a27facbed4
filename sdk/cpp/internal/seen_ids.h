#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <unordered_map>

#include "engine/engine.h"
#include "sdk/cpp/message.h"

namespace smgate::sdk::internal {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// The messages that a device has handled, each remembered until its signed expiry. The file is a
/// log of records: 16 bytes of its key, then the expiry as a u64. Transient ones stay out of it.
class SeenIds {
 public:
  using Key = FixedBytes<16, struct SeenKeyTag>;

  SeenIds(engine::Engine engine, const std::filesystem::path& folder, bool archive)
      : engine_(std::move(engine)),
        path_(folder / "seen"),
        lock_path_(folder / "seen.lock"),
        archive_(archive) {}

  /// Shuts out other threads and processes for as long as the result lives, and reads what they
  /// have added. The other methods are for its holder alone.
  Result<File> lock();

  /// A hash of the sender and the id, and of the content too: the gateway forgets ids sooner than
  /// this does, and a new message under an old id must not be taken for a replay.
  Key key_of(const Message& message) const;
  bool contains(const Key& key) const {
    return expiries_.contains(key) || transient_.contains(key);
  }
  /// For a repeat too, which may have been sealed again with a later expiry.
  void add(const Key& key, const Message& message);
  /// Syncs what was added, and now and then drops what has expired.
  Status save();

 private:
  Status read_new_records();
  Status drop_expired();

  engine::Engine engine_;
  std::filesystem::path path_;
  std::filesystem::path lock_path_;
  bool archive_;

  File log_{nullptr, std::fclose};
  size_t records_ = 0;  ///< Those of `log_` that are in `expiries_`.
  size_t records_at_next_sweep_ = 0;
  std::unordered_map<Key, Time> expiries_;
  Bytes unsaved_;

  std::unordered_map<Key, Time> transient_;
  size_t transient_at_next_sweep_ = 0;
};

}  // namespace smgate::sdk::internal
