#pragma once

#include <set>

#include "gateway/store/kvrocks/options.h"

namespace smgate::gateway::kvrocks {

/// What one Sentinel believes of a group.
struct Opinion {
  Endpoint primary;
  std::vector<Endpoint> replicas;
  /// As HOST:PORT, the replicas that are down, or that follow the primary and cannot reach it.
  std::set<std::string> absent;
};

/// Asks a group's Sentinels, one at a time. For one thread.
class Sentinels {
 public:
  explicit Sentinels(const GroupOptions& options) : options_(options) {}

  /// The opinion of the first that answers and knows of the latest failover.
  Result<Opinion> ask();

  /// Has `ask` start with another, in case this one is cut off from the rest.
  void doubt();

 private:
  Result<Opinion> ask_current(uint64_t& epoch);

  const GroupOptions& options_;
  size_t current_ = 0;
  std::shared_ptr<Connection> connection_;
  uint64_t epoch_ = 0;  ///< Sentinel raises it with each failover.
};

}  // namespace smgate::gateway::kvrocks
