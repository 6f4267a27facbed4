#pragma once

#include "gateway/store/kvrocks/group.h"

namespace smgate::gateway::kvrocks {

/// Reads from a group's primary, over one connection. It never waits for a primary to appear, and
/// fails with STORE_FAILED, also if the server lacks a write that this gateway had confirmed.
class Reading {
 public:
  explicit Reading(Group& group) : group_(group) {}
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading();

  /// One round trip. Other gateways' writes may come between the commands.
  Result<std::vector<Reply>> ask_all(std::vector<Command> commands);
  Result<Reply> ask(Command command);

  /// Returns once no failover can undo what has been read.
  Status confirm();

 private:
  Group& group_;
  std::shared_ptr<Session> session_;
  std::shared_ptr<Connection> connection_;
  std::optional<Position> unconfirmed_;
};

}  // namespace smgate::gateway::kvrocks
