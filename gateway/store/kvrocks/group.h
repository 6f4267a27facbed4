#pragma once

#include <deque>

#include "base/instant.h"
#include "gateway/store/kvrocks/lookout.h"
#include "gateway/store/kvrocks/round.h"
#include "gateway/store/store.h"

namespace smgate::gateway::kvrocks {

/// One primary and its replicas, with threads of its own, so that its troubles are no other
/// group's. Thread-safe.
///
/// When it cannot write, it holds jobs until `timeout` has passed, in the hope of a failover, and
/// from then on refuses them at once.
class Group {
 public:
  Group(GroupOptions options, Peers::Listener listener);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { stop(); }

  const std::string& name() const { return options_.name; }

  /// Waits until it can write, or has failed to for `timeout`, or is found to be set up wrongly.
  Status await_ready();

  /// Jobs run in the order given. `done` runs on the group's thread, and is given the
  /// job's own refusal or OUTCOME_UNKNOWN if it fails. Does not block.
  void submit(Job job, Completion<Outcome> done);
  /// The same, but it blocks.
  Result<Outcome> run(Job job);

  void broadcast(TenantId tenant, const Bytes& message);

  /// Finishes the jobs that it has been given, and refuses any more.
  void stop();

  Status health() const;
  /// The last round that this gateway had confirmed. Every later primary must have it.
  Position witness() const;
  Lookout::View view() const { return lookout_.view(); }

 private:
  struct Waiting {
    Job job;
    Completion<Outcome> done;
  };

  void write(const std::stop_token& stop);
  Result<RoundWriter> open_writer();
  /// Writes what is waiting, if anything comes soon.
  Status write_round(RoundWriter& writer, const std::stop_token& stop);
  void set_status(Status status);
  /// Fails what is waiting, if it has been held for long enough or `regardless`.
  void give_up(bool regardless);
  bool has_given_up() const;
  void listen(const std::stop_token& stop) const;

  GroupOptions options_;
  Peers::Listener listener_;
  Lookout lookout_;

  mutable std::mutex mutex_;  ///< Guards from here to the threads.
  std::condition_variable_any wake_;
  std::deque<Waiting> queue_;
  ByteWriter broadcasts_;
  Position witness_;
  Status status_;
  Instant failing_since_;
  bool has_worked_ = false;
  bool stopped_ = false;

  std::jthread writer_;
  std::jthread subscriber_;
};

}  // namespace smgate::gateway::kvrocks
