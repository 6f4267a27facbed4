#include "gateway/store/kvrocks/session.h"

#include "base/reasons.h"
#include "gateway/store/kvrocks/layout.h"

namespace smgate::gateway::kvrocks {

Result<std::shared_ptr<Session>> Session::open(const Endpoint& address, Bytes password,
                                               Duration timeout) {
  std::shared_ptr<Session> session(new Session(address, std::move(password), timeout));
  SMGATE_ASSIGN(session->subscriber_, session->connect());
  SMGATE_TRY(session->subscriber_->ask({"SUBSCRIBE", key::kChannel}));
  return session;
}

Result<std::shared_ptr<Connection>> Session::borrow() {
  std::unique_lock lock(mutex_);
  if (!idle_.empty()) {
    std::shared_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }
  lock.unlock();
  Result<std::shared_ptr<Connection>> connection = connect();
  if (!connection) close();
  return connection;
}

Result<std::shared_ptr<Connection>> Session::connect() {
  SMGATE_ASSIGN(std::shared_ptr<Connection> connection, Connection::open(address_, timeout_));
  {
    const std::scoped_lock lock(mutex_);
    if (closed_) return reason::kStoreFailed("The link to " + address_.to_string() + " has ended.");
    std::erase_if(all_, [](const std::weak_ptr<Connection>& known) { return known.expired(); });
    all_.push_back(connection);
  }
  SMGATE_TRY(connection->log_in(password_));
  return connection;
}

void Session::give_back(std::shared_ptr<Connection> connection) {
  if (connection->is_broken()) return close();
  const std::scoped_lock lock(mutex_);
  if (!closed_) idle_.push_back(std::move(connection));
}

void Session::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  idle_.clear();
  for (const std::weak_ptr<Connection>& known : all_) {
    if (const std::shared_ptr<Connection> connection = known.lock()) connection->shut();
  }
}

bool Session::is_closed() const {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

}  // namespace smgate::gateway::kvrocks
