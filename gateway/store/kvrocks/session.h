#pragma once

#include <mutex>

#include "gateway/store/kvrocks/connection.h"

namespace smgate::gateway::kvrocks {

/// The connections to one primary, which all end together. Thread-safe.
class Session {
 public:
  /// Connects, and subscribes to the gateways' broadcasts.
  static Result<std::shared_ptr<Session>> open(const Endpoint& address, Bytes password,
                                               Duration timeout);

  const Endpoint& address() const { return address_; }
  Connection& subscriber() const { return *subscriber_; }

  /// An idle connection, or a new one.
  Result<std::shared_ptr<Connection>> borrow();
  /// A broken connection closes the session; a sound one is kept for the next caller.
  void give_back(std::shared_ptr<Connection> connection);

  /// Ends every call in progress.
  void close();
  bool is_closed() const;

 private:
  Session(Endpoint address, Bytes password, Duration timeout)
      : address_(std::move(address)), password_(std::move(password)), timeout_(timeout) {}

  Result<std::shared_ptr<Connection>> connect();

  Endpoint address_;
  Bytes password_;
  Duration timeout_;
  std::shared_ptr<Connection> subscriber_;

  mutable std::mutex mutex_;  ///< Guards the rest.
  bool closed_ = false;
  std::vector<std::weak_ptr<Connection>> all_;
  std::vector<std::shared_ptr<Connection>> idle_;
};

}  // namespace smgate::gateway::kvrocks
