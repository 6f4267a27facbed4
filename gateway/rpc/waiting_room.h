#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "base/instant.h"
#include "gateway/rpc/sockets.h"

namespace smgate::gateway {

/// Holds new connections until they have spoken and gRPC has time for their handshakes. Given a
/// crowd at once, gRPC would advance every handshake a little, and most clients would give up and
/// start again. The newest go first, since they have the most patience left. Not thread-safe.
class WaitingRoom {
 public:
  /// How many that have left may have bytes that gRPC has yet to read.
  static constexpr size_t kMostUnread = 32;

  struct Guest {
    int listener;
    LentSocket socket;
  };

  WaitingRoom() = default;
  WaitingRoom(const WaitingRoom&) = delete;
  ~WaitingRoom() { dismiss_all(); }

  /// Takes over the connection. `arrival` grows from call to call.
  void seat(uint64_t arrival, Guest guest) { guests_.emplace(arrival, guest); }
  bool holds(uint64_t arrival) const { return guests_.contains(arrival); }
  void note_spoken(uint64_t arrival);
  /// Closes the connection, if it is still here.
  void dismiss(uint64_t arrival);
  void dismiss_all();

  bool has_queue() const { return !spoken_.empty(); }
  /// Gives up those whose turn has come.
  std::vector<Guest> call_next(Instant now);

 private:
  struct Called {
    LentSocket socket;
    Instant at;
  };

  std::unordered_map<uint64_t, Guest> guests_;
  std::set<uint64_t> spoken_;
  std::vector<Called> unread_;
};

}  // namespace smgate::gateway
