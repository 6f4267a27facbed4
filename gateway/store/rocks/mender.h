#pragma once

#include <map>
#include <thread>

#include "base/instant.h"
#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {

/// A thread that looks after the database: it reopens it once a disk that failed works again,
/// salvages the tables that turn out to be damaged, and empties the dead ones that RocksDB keeps.
class Mender {
 public:
  explicit Mender(Database& database);

 private:
  void run(const std::stop_token& stop);
  void revive();
  bool disk_works() const;
  void tend_tables(const std::stop_token& stop);

  Database& database_;
  Instant next_reopening_{};
  std::optional<Instant> compaction_rests_until_;
  std::map<std::string, Instant> given_up_until_;  ///< On salvaging these tables.
  std::jthread thread_;
};

}  // namespace smgate::gateway::rocks
