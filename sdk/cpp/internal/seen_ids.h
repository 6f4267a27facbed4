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
/// log of records: 16 bytes of a hash of the sender and id, then the expiry as a u64.
class SeenIds {
 public:
  SeenIds(engine::Engine engine, const std::filesystem::path& folder)
      : engine_(std::move(engine)), path_(folder / "seen"), lock_path_(folder / "seen.lock") {}

  /// Shuts out other threads and processes for as long as the result lives, and reads what they
  /// have added. The other methods are for its holder alone.
  Result<File> lock();

  bool contains(const Message& message) const { return expiries_.contains(key_of(message)); }
  void add(const Message& message);
  /// Syncs what was added, and now and then drops what has expired.
  Status save();

 private:
  using Key = FixedBytes<16, struct SeenKeyTag>;

  Key key_of(const Message& message) const;
  Status read_new_records();
  Status drop_expired();

  engine::Engine engine_;
  std::filesystem::path path_;
  std::filesystem::path lock_path_;

  File log_{nullptr, std::fclose};
  size_t records_ = 0;  ///< Those of `log_` that are in `expiries_`.
  size_t records_at_next_sweep_ = 0;
  std::unordered_map<Key, Time> expiries_;
  Bytes unsaved_;
};

}  // namespace smgate::sdk::internal
