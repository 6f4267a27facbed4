#include "gateway/relay/mailroom.h"

#include "gateway/refusals.h"

namespace smgate::gateway {

Mailroom::Mailroom(Workshop& workshop, TenantRef tenant)
    : workshop_(workshop),
      tenant_(std::move(tenant)),
      pass_(workshop.side_lane),
      strand_([this](Task task) { pass_.post(std::move(task)); }),
      commits_(workshop, *tenant_, strand_,
               [this](const CommitLoop::Changes& changes) {
                 interleaver_ ? interleaver_->take(changes) : publish(changes);
               }),
      interleaver_(tenant_->is_shared() ? std::make_unique<Interleaver>(*this, tenant_) : nullptr),
      published_(tenant_->head()) {
  tenant_->set_revocation_listener([this] { post([this] { check_callers(); }); });
}

Mailroom::~Mailroom() { tenant_->set_revocation_listener(nullptr); }

Status Mailroom::enter(const std::shared_ptr<Visitor>& visitor) {
  if (workshop_.draining) return shutting_down();
  // Asked again, since a revocation just after the call's own check would not find this stream.
  SMGATE_TRY(visitor->caller().check_standing(workshop_.context.now()));
  size_t& streams = streams_by_subject_[visitor->caller().subject()];
  if (streams >= workshop_.context.config.limits.max_streams_per_caller) {
    return overloaded("streams open for this device or token");
  }
  ++streams;
  visitors_.insert(visitor);
  check_due_ = std::min(check_due_, visitor->caller().expires_at);
  return {};
}

void Mailroom::leave(const std::shared_ptr<Visitor>& visitor) {
  if (visitors_.erase(visitor) == 0) return;
  const auto streams = streams_by_subject_.find(visitor->caller().subject());
  if (--streams->second == 0) streams_by_subject_.erase(streams);
}

void Mailroom::check_callers() {
  const Time now = workshop_.context.now();
  check_due_ = Time::max();
  for (const auto& visitor : visitors_) {
    const Status standing = visitor->caller().check_standing(now);
    if (!standing) visitor->abort(standing.error());
    // One that does not take its last answer is aborted again, and so cancelled.
    check_due_ = std::min(check_due_, standing ? visitor->caller().expires_at : Time::min());
  }
}

void Mailroom::tick() {
  if (check_due_ <= workshop_.context.now() || !tenant_->check_freshness()) check_callers();
  for (Task& task : std::exchange(sleepers_, {})) task();
}

void Mailroom::drain() {
  for (const auto& visitor : visitors_) visitor->wind_down(shutting_down());
}

void Mailroom::listen(Listener& listener, std::span<const MailboxId> mailboxes) {
  if (mailboxes.empty()) listeners_to_all_.push_back(&listener);
  for (const MailboxId mailbox : mailboxes) listeners_.emplace(mailbox, &listener);
}

void Mailroom::stop_listening(Listener& listener, std::span<const MailboxId> mailboxes) {
  if (mailboxes.empty()) std::erase(listeners_to_all_, &listener);
  for (const MailboxId mailbox : mailboxes) {
    auto [at, end] = listeners_.equal_range(mailbox);
    while (at != end) at = at->second == &listener ? listeners_.erase(at) : std::next(at);
  }
}

Result<Feed*> Mailroom::join_feed(const Feed::Name& name, const std::vector<MailboxId>& mailboxes,
                                  Feed::Worker& worker) {
  Feed& feed = feeds_.try_emplace(name, mailboxes).first->second;
  if (feed.mailboxes() != mailboxes) {
    return reason::kFeedMismatch(
        "Feed \"" + name.text +
        "\" is open for other mailboxes; cover the same, or use another name.");
  }
  feed.join(worker);
  return &feed;
}

void Mailroom::leave_feed(const Feed::Name& name, const Feed::Worker& worker) {
  Feed& feed = feeds_.at(name);
  feed.leave(worker);
  if (feed.empty()) feeds_.erase(name);
}

Status Mailroom::reserve(size_t bytes) {
  if (reserved_ >= workshop_.context.config.limits.tenant_buffer_bytes) {
    return overloaded("of this tenant's messages in progress");
  }
  reserved_ += bytes;
  return {};
}

bool Mailroom::listens_to(std::span<const MailboxId> mailboxes) const {
  return !listeners_to_all_.empty() ||
         std::ranges::any_of(mailboxes, [this](MailboxId one) { return listeners_.contains(one); });
}

void Mailroom::recheck() {
  std::unordered_set<Listener*> all(listeners_to_all_.begin(), listeners_to_all_.end());
  for (const auto& entry : listeners_) all.insert(entry.second);
  for (Listener* listener : all) {
    listener->recheck();
    listener->flush();
  }
}

void Mailroom::publish(const CommitLoop::Changes& changes) {
  published_ = std::max(published_, changes.after.head);
  for (const Posted& posted : changes.posted) published_ = std::max(published_, posted.sequence);
  std::unordered_set<Listener*> told(listeners_to_all_.begin(), listeners_to_all_.end());
  const auto tell = [&](MailboxId mailbox, auto news, const auto& subject) {
    for (Listener* listener : listeners_to_all_) (listener->*news)(subject);
    for (auto [at, end] = listeners_.equal_range(mailbox); at != end; ++at) {
      (at->second->*news)(subject);
      told.insert(at->second);
    }
  };
  for (const auto& [mailbox, sequence] : changes.settled)
    tell(mailbox, &Listener::withdraw, sequence);
  for (const Posted& posted : changes.posted)
    tell(posted.device->mailbox, &Listener::offer, posted);
  for (Listener* listener : told) listener->flush();
}

}  // namespace smgate::gateway
