#pragma once

#include <condition_variable>
#include <thread>

#include "base/clock.h"
#include "base/instant.h"
#include "gateway/store/kvrocks/sentinels.h"
#include "gateway/store/kvrocks/session.h"

namespace smgate::gateway::kvrocks {

/// Keeps, on a thread of its own, a session with whichever server is a group's primary, for as long
/// as the group's settings are safe. Thread-safe.
class Lookout {
 public:
  struct View {
    std::shared_ptr<Session> session;  ///< Null while there is none.
    Status problem;                    ///< Why there is none.
    uint32_t replicas = 0;
    /// How many must confirm a write: as many as are configured, and all that are in step.
    ///
    /// Sentinel promotes one replica and only then tells the others. An old primary that wakes in
    /// between could have a write confirmed by those others, and the new one would never see it.
    uint32_t required = 0;
    uint64_t failovers = 0;

    uint64_t free_bytes = UINT64_MAX;
    uint64_t capacity_bytes = 0;
    uint64_t waiting = 0;
    uint64_t stored_bytes = 0;
    Time purge_floor{};
  };

  explicit Lookout(const GroupOptions& options);
  Lookout(const Lookout&) = delete;
  Lookout& operator=(const Lookout&) = delete;
  ~Lookout();

  View view() const;
  /// Says whether writes are failing, which may mean that the Sentinel in use is behind the others.
  void set_troubled(bool troubled) { troubled_ = troubled; }

 private:
  void run(const std::stop_token& stop);
  Status look(View& view);
  Status find_primary(View& view);
  /// Returns the replicas that are attached to it.
  Result<std::vector<Endpoint>> ask_primary(View& view);
  std::vector<Endpoint> count_replicas(const Facts& replication, View& view);
  Status check(std::vector<Endpoint> attached, const View& view);
  void publish(const View& view);

  const GroupOptions& options_;
  std::atomic<bool> troubled_ = false;

  // The thread's own.
  Sentinels sentinels_;
  Opinion opinion_;
  std::shared_ptr<Connection> probe_;
  std::set<std::string> in_step_;
  std::set<std::string> checked_;  ///< The replicas that were attached at `checked_at_`.
  Instant checked_at_;
  std::vector<std::string> advice_;

  mutable std::mutex mutex_;  ///< Guards `view_`.
  View view_;
  std::jthread thread_;
};

}  // namespace smgate::gateway::kvrocks
