#pragma once

#include <memory>

#include "sdk/cpp/connection.h"

namespace smgate::sdk {

/// A stream of submissions, sent in batches without waiting for answers. After a failure it resends
/// the same bytes, in order, until the connection's patience runs out. It works only during its own
/// calls, which is also when completions run; they must not call it. For one thread at a time.
class Outbox {
 public:
  explicit Outbox(const Connection& connection);
  /// Flushes.
  ~Outbox();

  /// Queues a submission, and waits if too much is unanswered. If `done` gets OUTCOME_UNKNOWN, the
  /// gateway may have the message; submitting the same bytes again is safe.
  void add(const v1::Submission& submission, Completion<v1::Acceptance> done);

  /// Sends what is queued, and takes answers until the deadline or until there are no more to come.
  /// While a batch is unanswered, the next waits for that answer or until it is full.
  void run_until(Deadline deadline);

  /// Returns once every completion has run. An outbox that has given up fails all that is added
  /// until this is called, so that nothing is accepted after a gap.
  void flush() { run_until(Deadline::max()); }

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace smgate::sdk
