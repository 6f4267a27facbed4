#pragma once

#include <unordered_set>

#include "gateway/relay/commit_loop.h"
#include "gateway/relay/feed.h"
#include "gateway/relay/interleaver.h"
#include "gateway/relay/workshop.h"

namespace smgate::gateway {

/// An open stream, as its mailroom sees it.
class Visitor {
 public:
  virtual ~Visitor() = default;

  virtual const Caller& caller() const = 0;
  /// Takes no more requests, answers those that it has, and then ends with `status`.
  virtual void wind_down(Status status) = 0;
  /// Ends at once.
  virtual void abort(const Error& error) = 0;
};

/// A stream that wants mail as it is committed.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Called in order of acceptance.
  virtual void offer(const Posted& posted) = 0;
  /// A delivery has been acknowledged, on whichever stream.
  virtual void withdraw(Sequence sequence) = 0;
  /// Deliveries may have been acknowledged through another gateway, and not been withdrawn.
  virtual void recheck() {}
  /// Called once a commit has all been told.
  virtual void flush() = 0;
};

/// The one owner of a tenant's live state: its streams, and its commits. All of it is touched only
/// on the mailroom's strand, so `post` and `is_abandoned` are the only calls that other threads may
/// make.
class Mailroom {
 public:
  Mailroom(Workshop& workshop, TenantRef tenant);
  ~Mailroom();

  void post(Task task) { strand_.post(std::move(task)); }

  /// Whether it may be destroyed. Whoever can reach a mailroom holds its tenant, be it a stream or
  /// a caller, and nobody new can get hold of a tenant that has been deleted.
  bool is_abandoned() {
    return tenant_->is_deleted() && tenant_.use_count() == 1 && strand_.is_idle();
  }

  /// Runs `task` on a thread that may wait for the store.
  void post_read(Task task) { workshop_.readers.post(tenant_->id(), std::move(task)); }

  Workshop& workshop() const { return workshop_; }
  const Tenant& tenant() const { return *tenant_; }
  SideLane::Pass& pass() { return pass_; }
  CommitLoop& commits() { return commits_; }
  /// All the mail up to here is in the store, and all later mail will be offered to listeners.
  Sequence published() const { return published_; }

  Status enter(const std::shared_ptr<Visitor>& visitor);
  void leave(const std::shared_ptr<Visitor>& visitor);
  /// Ends the streams whose tokens have expired or been revoked.
  void check_callers();
  /// Calls `check_callers` if time has made that due, and runs the tasks that were waiting for it.
  void tick();
  void at_next_tick(Task task) { sleepers_.push_back(std::move(task)); }
  void drain();

  /// With no mailboxes, `listener` is offered all the tenant's mail.
  void listen(Listener& listener, std::span<const MailboxId> mailboxes);
  void stop_listening(Listener& listener, std::span<const MailboxId> mailboxes);

  /// The feed lasts until its last worker has left.
  Result<Feed*> join_feed(const Feed::Name& name, const std::vector<MailboxId>& mailboxes,
                          Feed::Worker& worker);
  void leave_feed(const Feed::Name& name, const Feed::Worker& worker);

  /// Counts requests that are in memory, against the tenant's limit.
  Status reserve(size_t bytes);
  void release(size_t bytes) { reserved_ -= bytes; }

  /// Tells the listeners. In a shared store only the interleaver may.
  void publish(const CommitLoop::Changes& changes);

  // For a shared store only.
  Interleaver& interleaver() { return *interleaver_; }
  void when_current(Completion<void> done) { interleaver_->when_current(std::move(done)); }
  bool has_listeners() const { return !listeners_.empty() || !listeners_to_all_.empty(); }
  bool listens_to(std::span<const MailboxId> mailboxes) const;
  void recheck();

 private:
  Workshop& workshop_;
  TenantRef tenant_;
  SideLane::Pass pass_;
  Strand strand_;
  CommitLoop commits_;
  std::unique_ptr<Interleaver> interleaver_;  ///< Null if the store is embedded.
  Sequence published_;
  size_t reserved_ = 0;

  std::unordered_set<std::shared_ptr<Visitor>> visitors_;
  Time check_due_ = Time::max();  ///< Until then only a revocation, which is announced, ends any.
  std::unordered_map<uint64_t, size_t> streams_by_subject_;
  std::unordered_multimap<MailboxId, Listener*> listeners_;
  std::vector<Listener*> listeners_to_all_;
  std::map<Feed::Name, Feed> feeds_;
  std::vector<Task> sleepers_;
};

}  // namespace smgate::gateway
