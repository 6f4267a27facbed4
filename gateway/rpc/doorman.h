#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "base/instant.h"
#include "gateway/rpc/waiting_room.h"
#include "gateway/telemetry/counters.h"

namespace smgate::gateway {

/// Accepts gRPC's connections on a thread of its own, and keeps strangers within bounds.
/// Thread-safe.
///
/// A connection is a stranger until a call on it shows a valid token or logs in. gRPC takes in the
/// whole of a request, however long, before it checks its size, and keeps a silent connection for
/// ever. So this goes by the kernel's count of the bytes that each stranger has sent.
class Doorman {
 public:
  /// Takes over a connection's descriptor.
  using HandOver = std::function<void(int listener, int connection)>;

  Doorman(const Config::Limits& limits, Counters& counters);
  ~Doorman() { close_door(); }

  void open_door(ListeningSockets listening, HandOver hand_over);
  /// Takes over a connection that another listener has accepted, while the door is open.
  void admit(int listener, LentSocket::Accepted accepted);
  /// Stops listening. The connections that have been handed over stay open.
  void close_door();

  /// The connection from that peer, as `peer_of` names it, is no longer a stranger.
  void recognise(const std::string& peer);

 private:
  struct Stranger {
    LentSocket socket;
    std::string peer;
    uint64_t bytes = 0;
    Instant heard_at{};
  };
  using Strangers = std::map<uint64_t, Stranger>;  ///< By order of arrival.

  void run(const std::stop_token& stop);
  void admit_from(const Descriptor& listener);
  /// True if others are still waiting for their turn.
  bool hand_over_next();
  // These need `mutex_`.
  void hear(uint64_t arrival, bool has_hung_up);
  size_t count() const { return strangers_.size() + known_.size(); }
  /// Forgets the connections that have closed, unless it has only just done so.
  void recount();
  bool make_room();
  /// Counts what it has sent. False if it has gone.
  bool listen_to(Stranger& stranger);
  void make_rounds();
  void drop_the_loudest();
  Strangers::iterator forget(Strangers::iterator stranger);

  const Config::Limits& limits_;
  Counters& counters_;
  const size_t max_connections_;
  const Descriptor events_;
  const Descriptor bell_;
  ListeningSockets listening_;
  HandOver hand_over_;

  std::mutex mutex_;  ///< Guards all down to `counted_at_`.
  Strangers strangers_;
  WaitingRoom waiting_room_;  ///< Those of them that gRPC has not been given yet.
  std::unordered_multimap<std::string, uint64_t> arrivals_;  ///< Of the strangers, by peer.
  uint64_t last_arrival_ = 0;
  uint64_t stranger_bytes_ = 0;
  std::unordered_map<int, LentSocket> known_;  ///< By descriptor. Some may have closed.
  Instant counted_at_{};

  std::jthread thread_;
};

}  // namespace smgate::gateway
