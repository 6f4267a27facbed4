#pragma once

#include <functional>

#include "base/instant.h"
#include "gateway/store/kvrocks/layout.h"
#include "gateway/store/kvrocks/session.h"

namespace smgate::gateway::kvrocks {

/// A call of one of the `jobs` in lua/.
struct Job {
  std::string name;
  TenantId tenant = kDeployment;
  std::vector<Bytes> arguments;
  size_t items = 1;  ///< About how many deliveries or records it touches.
};

/// What a job came to, once that is confirmed.
struct Outcome {
  TenantState before;
  TenantState after;
  Reply answer;
};

/// Writes rounds over one connection. A round is one transaction, and so one synced write, for any
/// number of tenants' jobs, and one wait for the replicas. For one thread.
class RoundWriter {
 public:
  struct Written {
    Position position;
    std::vector<Result<Outcome>> outcomes;
  };

  /// How many replicas must confirm, which may change during a wait.
  using Required = std::function<uint32_t()>;

  static Result<RoundWriter> open(std::shared_ptr<Session> session, Duration timeout,
                                  Required required);

  const Session& session() const { return *session_; }

  /// Runs the jobs unless the server lacks `witness`, and returns once replicas have confirmed
  /// them. After a failure, this writer is of no more use.
  Result<Written> write(std::vector<Job> jobs, Bytes broadcasts, const Position& witness);

  /// Waits for no replica.
  Status publish(Bytes broadcasts);

 private:
  RoundWriter(std::shared_ptr<Session> session, Duration timeout, Required required)
      : session_(std::move(session)), timeout_(timeout), required_(std::move(required)) {}

  Result<Reply> transact(std::vector<Command> commands);
  Result<Reply> receive_nudging(Instant deadline);
  Result<int64_t> receive_count(Instant deadline);
  /// Takes the answer to a WAIT, and asks again until there are enough.
  Status await_replicas(Instant deadline);

  std::shared_ptr<Session> session_;
  Duration timeout_;
  Required required_;
  std::shared_ptr<Connection> connection_;
  uint64_t id_ = random_id();
  Bytes script_;  ///< Its SHA-1.
};

}  // namespace smgate::gateway::kvrocks
