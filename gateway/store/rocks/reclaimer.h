#pragma once

#include <stop_token>

#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {

/// Gives the space of deleted mail back to the file system. RocksDB does that only as new writes
/// push old ones along, so by itself an idle store would never shrink. One thread at a time may
/// use it.
class Reclaimer {
 public:
  explicit Reclaimer(Database& database) : database_(database) {}

  /// Flushes and compacts, if that is worth its cost. `live_bytes` is the size of the bundles that
  /// are in use. Blocks.
  Status run(uint64_t live_bytes, const std::stop_token& stop);

  /// What a merge of the ids may need while it runs, as of the last `run`. Thread-safe.
  uint64_t room_to_merge() const { return room_to_merge_; }

 private:
  /// The "log" family, which changes with every letter that comes or goes.
  struct LogState {
    uint64_t buffered_entries = 0;
    uint64_t table_bytes = 0;
    bool settled = false;  ///< It is all in the last level, and nothing there hides anything.

    bool operator==(const LogState&) const = default;
  };

  LogState log_state() const;
  Status compact(const std::vector<Family*>& families, const std::stop_token& stop) const;

  Database& database_;
  LogState last_;
  std::atomic<uint64_t> room_to_merge_ = 0;
  uint64_t debt_ = 0;  ///< Bytes that tidying may have written, less what has been earned since.
};

}  // namespace smgate::gateway::rocks
