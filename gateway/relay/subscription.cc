#include "gateway/relay/subscription.h"

#include "base/reasons.h"
#include "envelope/errors.h"
#include "envelope/header.h"
#include "gateway/refusals.h"

namespace smgate::gateway {
namespace {

/// A page of backlog is in memory three times over on its way out, and keeps a worker meanwhile.
/// In a shared store the round trips matter more.
constexpr size_t kPageBytes = 512 * kKiB;
constexpr size_t kRecheckItems = 4096;
constexpr size_t kRecheckBytes = 4 * kMiB;

/// Those of `sequences`, which is not empty, that the query no longer finds. Blocks.
Result<std::set<Sequence>> find_gone(const Context& context, const Tenant& tenant, MailQuery query,
                                     std::set<Sequence> sequences) {
  query.after = *sequences.begin() - 1;
  query.up_to = *sequences.rbegin();
  query.now = {};
  query.max_items = kRecheckItems;
  query.max_bytes = kRecheckBytes;
  while (query.after < query.up_to) {
    SMGATE_ASSIGN(const MailPage page, context.store.mail().read(tenant.id(), query));
    for (const MailItem& item : page.items) sequences.erase(item.sequence);
    query.after = page.scanned_to;
  }
  return sequences;
}

/// Adds those of `strangers` that the query finds to `known`. Blocks.
Status look_up(const Context& context, Tenant& tenant, MailQuery one,
               const std::set<Sequence>& strangers,
               std::unordered_map<Sequence, Outstanding>& known) {
  Sequence last = UINT64_MAX;
  if (tenant.is_shared() && *strangers.rbegin() > one.up_to) {
    // A sequence that is not confirmed could be another delivery's after a failover.
    SMGATE_ASSIGN(const Mark mark, tenant.confirm());
    last = mark.head;
  }
  one.max_items = one.max_bytes = 1;
  one.now = {};  // Mail that has expired since it was delivered still has a place in a window.
  for (const Sequence sequence : strangers) {
    if (sequence > last) break;
    one.after = sequence - 1;
    one.up_to = sequence;
    SMGATE_ASSIGN(const Backlog found, read_mail(context, tenant, one));
    if (!found.posted.empty()) known.emplace(sequence, Outstanding::of(found.posted.front()));
  }
  return {};
}

}  // namespace

Subscription::Subscription(Mailroom& room, Caller who, OutletPtr<v1::SubscribeResponse> outlet)
    : RelayStream(room, std::move(who), std::move(outlet)),
      epoch_(context().store.mail().epoch()),
      outbox_(room.workshop(), room.tenant(), room.pass(), epoch_, [this] {
        return [this, self = shared_from_this()](Task task) { post(std::move(task)); };
      }) {}

Status Subscription::take(const ArenaPtr<v1::SubscribeRequest>& request, size_t /*wire_bytes*/) {
  if (request->has_start() == begun_) {
    return reason::kBadRequest("A subscription's first request, and no other, must have `start`.");
  }
  SMGATE_TRY(check_item_count(context().config, request->acks_size()));
  if (!begun_) {
    SMGATE_TRY(begin(request->start()));
    first_acks_ = static_cast<uint64_t>(request->acks_size());
  }
  if (!request->acks().empty()) take_acks(request);
  return {};
}

Status Subscription::begin(const v1::Subscription& start) {
  SMGATE_ASSIGN(coverage_, Coverage::of(context().config, caller(), start.mailboxes()));
  if (!start.feed().empty()) SMGATE_TRY(join_feed(start));
  window_ = context().config.limits.max_window;
  if (start.window() != 0) window_ = std::min<size_t>(window_, start.window());
  if (start.after().epoch() == epoch_ && start.after().sequence() <= mailroom().published()) {
    cursor_ = start.after().sequence();
  }
  begun_ = true;
  mailroom().listen(*this, coverage_.fixed());
  return {};
}

Status Subscription::join_feed(const v1::Subscription& start) {
  SMGATE_TRY(envelope::check_name("feed", start.feed()));
  if (!caller().grant) return reason::kNotAllowed("Only a backend can open a named feed.");
  if (start.has_after()) {
    return reason::kBadRequest(
        "A feed resumes at its oldest unacknowledged mail; leave `after` out.");
  }
  feed_name_ = {start.feed(), caller().grant->users};
  SMGATE_ASSIGN(feed_, mailroom().join_feed(feed_name_, coverage_.fixed(), *this));
  return {};
}

void Subscription::detach() {
  if (begun_) mailroom().stop_listening(*this, coverage_.fixed());
  if (std::exchange(feed_, nullptr) != nullptr) mailroom().leave_feed(feed_name_, *this);
}

void Subscription::flush() {
  if (feed_ != nullptr) feed_->hand_over();
  proceed();
}

Shards Subscription::busy_shards() const {
  Shards busy;
  for (const auto& [sequence, delivery] : in_flight_) busy.set(shard_of(delivery.mailbox));
  for (const auto& [sequence, mailbox] : settling_) busy.set(shard_of(mailbox));
  return busy;
}

void Subscription::serve(const Shards& shards) {
  const bool gained = (shards & ~shards_).any();
  shards_ = shards;
  if (!gained) return;
  // The cursor has passed over the mail of the new shards.
  cursor_ = 0;
  live_ = false;
  rewound_ = true;
  post([] {});
}

bool Subscription::wants_backlog() const {
  const bool may_go_on = is_open() || (is_closing() && !has_read_backlog_);
  return begun_ && may_go_on && acks_settled_ >= first_acks_ && !live_ && !reading_backlog_;
}

void Subscription::advance() {
  if (lost_acks_ && !is_open()) return abort(*lost_acks_);
  if (recheck_due_ && !rechecking_ && !reading_backlog_) find_withdrawn();
  if (wants_backlog() && can_deliver()) read_backlog();
  report_to_reader();
  outbox_.drain_into([this](const v1::SubscribeResponse& response, size_t held) {
    context().counters.delivered += static_cast<uint64_t>(response.deliveries_size());
    note_unopened(response);
    write(response, held);
  });
}

void Subscription::note_unopened(const v1::SubscribeResponse& response) {
  for (const v1::Delivery& delivery : response.deliveries()) {
    if (!delivery.has_error()) continue;
    const auto found = in_flight_.find(delivery.position().sequence());
    if (found != in_flight_.end()) found->second.unopened = true;
  }
}

bool Subscription::is_idle() const {
  return acks_reported_ == acks_taken_ && !reading_backlog_ && outbox_.empty();
}

bool Subscription::wants_request() const {
  // Not `has_room`: a reader may well send its acknowledgements before it reads any further.
  const uint64_t owed = acks_taken_ - acks_settled_ + static_cast<uint64_t>(ack_failures_.size());
  return !looking_up_acks_ && owed < context().config.limits.max_window;
}

void Subscription::offer(const Posted& posted) {
  if (!is_open() || !caller().may_act_as(posted.device->address)) return;
  if (!shards_[shard_of(posted.device->mailbox)]) return;
  if (posted.sequence == 0) {
    if (has_room()) hold(outbox_.add(posted));
    return;
  }
  live_ = live_ && can_deliver();
  if (live_) {
    deliver(posted);
  } else {
    missed_ = true;
  }
}

void Subscription::withdraw(Sequence sequence) {
  in_flight_.erase(sequence);
  settling_.erase(sequence);
  if (reading_backlog_) withdrawn_.insert(sequence);
}

void Subscription::find_withdrawn() {
  recheck_due_ = false;
  std::set<Sequence> doubted;
  for (const auto& delivery : in_flight_) doubted.insert(delivery.first);
  if (doubted.empty()) return;
  rechecking_ = true;
  mailroom().post_read(
      [this, self = shared_from_this(), all = query(), doubted = std::move(doubted)] {
        post([this, gone = find_gone(context(), mailroom().tenant(), all, doubted)] {
          rechecking_ = false;
          if (!gone) abort(gone.error());
          if (has_ended()) return;
          for (const Sequence sequence : *gone) withdraw(sequence);
          flush();
        });
      });
}

void Subscription::deliver(const Posted& posted) {
  cursor_ = posted.sequence;
  in_flight_.emplace(posted.sequence, Outstanding::of(posted));
  hold(outbox_.add(posted));
}

MailQuery Subscription::query() const {
  // Mail after `published` could be for a device that is not in the list made here.
  return {coverage_.mailboxes(caller()), cursor_, mailroom().published(), context().now()};
}

void Subscription::read_backlog() {
  reading_backlog_ = has_read_backlog_ = true;
  missed_ = rewound_ = false;
  MailQuery page = query();
  page.shards = shards_;
  page.max_items = window_ - in_flight_.size();
  page.max_bytes = mailroom().tenant().is_shared() ? room() : std::min(room(), kPageBytes);
  mailroom().post_read([this, self = shared_from_this(), page = std::move(page)] {
    post([this, up_to = page.up_to, backlog = read_mail(context(), mailroom().tenant(), page)] {
      reading_backlog_ = false;
      if (!backlog) abort(backlog.error());
      if (has_ended()) return;
      if (!rewound_) take_backlog(backlog->posted);
      withdrawn_.clear();
      if (rewound_) return;
      cursor_ = backlog->scanned_to;
      has_caught_up_ |= cursor_ == up_to;
      live_ = cursor_ == up_to && !missed_;
    });
  });
}

void Subscription::take_backlog(std::span<const Posted> backlog) {
  for (const Posted& posted : backlog) {
    const Sequence sequence = posted.sequence;
    // After a feed's cursor has gone back, it comes across mail that this stream has had.
    const bool has_had = in_flight_.contains(sequence) || settling_.contains(sequence);
    const bool is_gone = withdrawn_.contains(sequence) || posted.device->deleted;
    if (!has_had && !is_gone && shards_[shard_of(posted.device->mailbox)]) deliver(posted);
  }
}

void Subscription::report_to_reader() {
  const bool has_news = has_caught_up_ != reported_catching_up_ || acks_settled_ != acks_reported_;
  const bool news_may_go_alone = has_news && (has_room() || !is_open());
  if (!outbox_.is_packing() && !news_may_go_alone) return;

  v1::SubscribeResponse news;
  news.set_caught_up(has_caught_up_ != std::exchange(reported_catching_up_, has_caught_up_));
  acks_reported_ = acks_settled_;
  news.set_acks_settled(lost_acks_ ? acks_stored_ : acks_settled_);
  news.mutable_ack_failures()->Swap(&ack_failures_);
  const size_t bytes = kAckBytes * (1 + static_cast<size_t>(news.ack_failures_size()));
  hold(bytes);
  outbox_.close(news, bytes);
}

void Subscription::take_acks(const ArenaPtr<v1::SubscribeRequest>& request) {
  acks_taken_ += static_cast<uint64_t>(request->acks_size());
  std::set<Sequence> strangers;
  for (const v1::Ack& ack : request->acks()) {
    const Sequence sequence = ack.position().sequence();
    const bool is_position = ack.position().epoch() == epoch_ && sequence != 0;
    if (is_position && !in_flight_.contains(sequence)) strangers.insert(sequence);
  }
  if (strangers.empty()) return acknowledge(*request, in_flight_);

  Deliveries known;
  for (const v1::Ack& ack : request->acks()) {
    const auto found = in_flight_.find(ack.position().sequence());
    if (found != in_flight_.end()) known.insert(*found);
  }
  // The rest were delivered on another stream, or never. Only what the store finds in this stream's
  // own mailboxes may be acknowledged.
  looking_up_acks_ = true;
  mailroom().post_read([this, self = shared_from_this(), one = query(),
                        strangers = std::move(strangers), known = std::move(known),
                        request]() mutable {
    const Status status = look_up(context(), *caller().tenant, std::move(one), strangers, known);
    post([this, status, known = std::move(known), request] {
      looking_up_acks_ = false;
      status ? acknowledge(*request, known) : abort(status.error());
    });
  });
}

void Subscription::acknowledge(const v1::SubscribeRequest& request, const Deliveries& known) {
  std::vector<AckJob> jobs;
  jobs.reserve(static_cast<size_t>(request.acks_size()));
  for (const v1::Ack& ack : request.acks()) {
    if (ack.position().epoch() != epoch_) {
      AckJob& job = jobs.emplace_back();
      job.ack = &ack;
      job.status = reason::kWrongEpoch(
          "The position is from another epoch of the store, and acknowledges nothing; the mail "
          "will come again.");
    } else if (const auto found = known.find(ack.position().sequence()); found != known.end()) {
      jobs.push_back({&ack, found->second});
    }
  }
  std::vector<Settlement> settlements = settle(context(), mailroom().tenant(), jobs);

  for (const Settlement& settlement : settlements) {
    const bool was_ours = in_flight_.erase(settlement.sequence) > 0;
    if (was_ours && feed_ != nullptr) settling_.emplace(settlement.sequence, settlement.mailbox);
  }
  for (const AckJob& job : jobs) {
    if (job.status) continue;
    v1::AckFailure& failure = *ack_failures_.Add();
    *failure.mutable_position() = job.ack->position();
    *failure.mutable_error() = envelope::to_proto(job.status.error());
  }

  const auto count = static_cast<uint64_t>(request.acks_size());
  auto done = [this, count, self = shared_from_this()](const Status& committed) {
    if (!committed) lose_acks(committed.error());
    acks_settled_ += count;
    post([] {});  // After the commit has been published.
  };
  mailroom().commits().add({{}, std::move(settlements), count * kAckBytes, std::move(done), this});
}

void Subscription::lose_acks(const Error& error) {
  // A shared store that takes no writes can seldom be read either.
  if (context().store.health() || context().store.peers() != nullptr) return abort(error);
  if (lost_acks_) return;
  // Whatever the cause, a client has to see it as one that passes.
  lost_acks_ = reason::kOutcomeUnknown("Acknowledgements were not stored; send them again. " +
                                       error.message);
  acks_stored_ = acks_settled_;
  end_once_writable();
}

void Subscription::end_once_writable() {
  if (has_ended()) return;
  if (context().store.health()) return abort(*lost_acks_);
  mailroom().at_next_tick([this, self = shared_from_this()] { end_once_writable(); });
}

}  // namespace smgate::gateway
