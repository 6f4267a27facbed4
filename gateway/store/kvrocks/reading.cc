#include "gateway/store/kvrocks/reading.h"

namespace smgate::gateway::kvrocks {
namespace {

/// It may reach a client, so it names no server.
Error unreadable() { return reason::kStoreFailed("The store cannot be read just now; retry."); }

}  // namespace

Reading::~Reading() {
  if (connection_) session_->give_back(std::move(connection_));
}

Result<std::vector<Reply>> Reading::ask_all(std::vector<Command> commands) {
  if (!connection_) {
    session_ = group_.view().session;
    if (!session_ || session_->is_closed()) return unreadable();
    Result<std::shared_ptr<Connection>> borrowed = session_->borrow();
    if (!borrowed) return unreadable();
    connection_ = *std::move(borrowed);
  }
  // Asked last, so that the position covers all that the commands saw.
  const Position witness = group_.witness();
  commands.push_back({"HMGET", key::kGroup, "position", "session:" + u64(witness.session), "lost"});
  Result<std::vector<Reply>> replies = connection_->ask_all(commands);
  if (!replies) {
    if (!connection_->is_broken())
      log::warning("Kvrocks failed a read. " + replies.error().message);
    return unreadable();
  }
  const Reply& history = replies->back();
  if (number_in(history[1].text) < witness.tick || !history[2].is_nil()) return unreadable();
  if (const Position position = Position::decode(history[0].text); position.tick > witness.tick) {
    unconfirmed_ = position;
  }
  replies->pop_back();
  return replies;
}

Result<Reply> Reading::ask(Command command) {
  std::vector<Command> commands;
  commands.push_back(std::move(command));
  SMGATE_ASSIGN(std::vector<Reply> replies, ask_all(std::move(commands)));
  return std::move(replies[0]);
}

Status Reading::confirm() {
  if (!unconfirmed_) return {};
  if (!group_.run({"reached", kDeployment, {unconfirmed_->encode()}})) return unreadable();
  unconfirmed_.reset();
  return {};
}

}  // namespace smgate::gateway::kvrocks
