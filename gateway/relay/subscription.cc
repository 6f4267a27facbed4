#include "gateway/relay/subscription.h"

#include "base/reasons.h"
#include "envelope/errors.h"
#include "gateway/directory/registrar.h"

namespace smgate::gateway {
namespace {

/// About what an acknowledgement, or the news of one, costs in memory and on disk.
constexpr size_t kAckBytes = 256;

struct Backlog {
  std::vector<Posted> posted;
  Sequence scanned_to = 0;
};

Result<Backlog> read_mail(const Context& context, const Tenant& tenant, const MailQuery& query) {
  const Result<MailPage> page = context.store.mail().read(tenant.id(), query);
  if (!page) {
    context.counters.fault("read_failed", page.error().message);
    return page.error();
  }
  return Backlog{unseal(context, tenant, page->items), page->scanned_to};
}

}  // namespace

Subscription::Subscription(Mailroom& room, Caller who, OutletPtr<v1::SubscribeResponse> outlet)
    : RelayStream(room, std::move(who), std::move(outlet)),
      epoch_(context().store.mail().epoch()),
      outbox_(room.workshop(), room.tenant(), epoch_, [this] {
        return [this, self = shared_from_this()](Task task) { post(std::move(task)); };
      }) {}

Status Subscription::take(v1::SubscribeRequest request, size_t /*wire_bytes*/) {
  if (request.has_start() == begun_) {
    return reason::kBadRequest("A subscription's first request, and no other, must have `start`.");
  }
  SMGATE_TRY(check_item_count(context().config, request.acks_size()));
  if (!begun_) SMGATE_TRY(begin(request.start()));
  if (!request.acks().empty()) take_acks(std::move(request));
  return {};
}

Status Subscription::begin(const v1::Subscription& start) {
  SMGATE_TRY(check_item_count(context().config, start.mailboxes_size()));
  std::set<MailboxId> mailboxes;
  for (const v1::Address& address : start.mailboxes()) {
    if (!caller().may_act_as(address)) return not_covered();
    SMGATE_ASSIGN(const DeviceRef device, mailroom().tenant().directory().device(address));
    mailboxes.insert(device->mailbox);
  }
  if (caller().device) mailboxes.insert(caller().device->mailbox);
  mailboxes_.assign(mailboxes.begin(), mailboxes.end());

  window_ = context().config.limits.max_window;
  if (start.window() != 0) window_ = std::min<size_t>(window_, start.window());
  if (start.after().epoch() == epoch_ && start.after().sequence() <= mailroom().published()) {
    cursor_ = start.after().sequence();
  }
  begun_ = true;
  mailroom().listen(*this, mailboxes_);
  return {};
}

void Subscription::detach() {
  if (begun_) mailroom().stop_listening(*this, mailboxes_);
}

void Subscription::advance() {
  if (begun_ && is_open() && !live_ && !reading_backlog_ && can_deliver()) read_backlog();
  report_to_reader();
  outbox_.drain_into([this](const v1::SubscribeResponse& response, size_t held) {
    context().counters.delivered += static_cast<uint64_t>(response.deliveries_size());
    write(response, held);
  });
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
  live_ = live_ && can_deliver();
  if (live_) {
    deliver(posted);
  } else {
    missed_ = true;
  }
}

void Subscription::withdraw(Sequence sequence) {
  in_flight_.erase(sequence);
  if (reading_backlog_) withdrawn_.insert(sequence);
}

void Subscription::deliver(const Posted& posted) {
  cursor_ = posted.sequence;
  in_flight_.emplace(posted.sequence, Outstanding::of(posted));
  hold(outbox_.add(posted));
}

MailQuery Subscription::query() const {
  // Mail after `published` could be for a device that is not in the list made here.
  MailQuery query{.after = cursor_, .up_to = mailroom().published(), .now = context().now()};
  if (!mailboxes_.empty()) {
    query.mailboxes = mailboxes_;
  } else if (!caller().grant->users.empty()) {
    query.mailboxes.emplace();
    for (const std::string& id : caller().grant->users) {
      const Result<UserRef> user = mailroom().tenant().directory().user(id);
      if (!user) continue;
      for (const Device& device : (*user)->devices) query.mailboxes->push_back(device.mailbox);
    }
  }
  return query;
}

void Subscription::read_backlog() {
  reading_backlog_ = true;
  missed_ = false;
  MailQuery page = query();
  page.max_items = window_ - in_flight_.size();
  page.max_bytes = room();
  mailroom().post_read([this, self = shared_from_this(), page = std::move(page)] {
    post([this, up_to = page.up_to, backlog = read_mail(context(), mailroom().tenant(), page)] {
      reading_backlog_ = false;
      if (!backlog) abort(backlog.error());
      if (has_ended()) return;
      for (const Posted& posted : backlog->posted) {
        if (!withdrawn_.contains(posted.sequence)) deliver(posted);
      }
      withdrawn_.clear();
      cursor_ = backlog->scanned_to;
      has_caught_up_ |= cursor_ == up_to;
      live_ = cursor_ == up_to && !missed_;
    });
  });
}

void Subscription::report_to_reader() {
  const bool has_news = has_caught_up_ != reported_catching_up_ || acks_settled_ != acks_reported_;
  const bool news_may_go_alone = has_news && (has_room() || !is_open());
  if (!outbox_.is_packing() && !news_may_go_alone) return;

  v1::SubscribeResponse news;
  news.set_caught_up(has_caught_up_ != std::exchange(reported_catching_up_, has_caught_up_));
  news.set_acks_settled(acks_reported_ = acks_settled_);
  news.mutable_ack_failures()->Swap(&ack_failures_);
  const size_t bytes = kAckBytes * (1 + static_cast<size_t>(news.ack_failures_size()));
  hold(bytes);
  outbox_.close(news, bytes);
}

void Subscription::take_acks(v1::SubscribeRequest request) {
  acks_taken_ += static_cast<uint64_t>(request.acks_size());
  Deliveries known;
  std::set<Sequence> strangers;
  for (const v1::Ack& ack : request.acks()) {
    const Sequence sequence = ack.position().sequence();
    if (ack.position().epoch() != epoch_ || sequence == 0) continue;
    if (const auto found = in_flight_.find(sequence); found != in_flight_.end()) {
      known.insert(*found);
    } else {
      strangers.insert(sequence);
    }
  }
  if (strangers.empty()) return acknowledge(request, std::move(known));

  // These were delivered on another stream, or never. Only what the store finds in this stream's
  // own mailboxes may be acknowledged.
  looking_up_acks_ = true;
  mailroom().post_read([this, self = shared_from_this(), one = query(),
                        strangers = std::move(strangers), known = std::move(known),
                        request = std::move(request)]() mutable {
    Status status;
    one.max_items = one.max_bytes = 1;
    one.now = {};  // Mail that has expired since it was delivered still has a place in a window.
    for (auto at = strangers.begin(); at != strangers.end() && status; ++at) {
      one.after = *at - 1;
      one.up_to = *at;
      const Result<Backlog> found = read_mail(context(), mailroom().tenant(), one);
      if (!found) {
        status = found.error();
      } else if (!found->posted.empty()) {
        known.emplace(*at, Outstanding::of(found->posted.front()));
      }
    }
    post([this, status, known = std::move(known), request = std::move(request)]() mutable {
      looking_up_acks_ = false;
      status ? acknowledge(request, std::move(known)) : abort(status.error());
    });
  });
}

void Subscription::acknowledge(const v1::SubscribeRequest& request, Deliveries known) {
  std::vector<AckJob> jobs;
  for (const v1::Ack& ack : request.acks()) {
    if (ack.position().epoch() != epoch_) {
      jobs.push_back({&ack,
                      {},
                      reason::kWrongEpoch("The position is from another epoch of the store, and "
                                          "acknowledges nothing; the mail will come again.")});
    } else if (const auto found = known.find(ack.position().sequence()); found != known.end()) {
      jobs.push_back({&ack, found->second});
    }
  }
  std::vector<Settlement> settlements = settle(context(), mailroom().tenant(), jobs);

  for (const Settlement& settlement : settlements) in_flight_.erase(settlement.sequence);
  for (const AckJob& job : jobs) {
    if (job.status) continue;
    v1::AckFailure& failure = *ack_failures_.Add();
    *failure.mutable_position() = job.ack->position();
    *failure.mutable_error() = envelope::to_proto(job.status.error());
  }

  const auto count = static_cast<uint64_t>(request.acks_size());
  auto done = [this, count, self = shared_from_this()](const Status& committed) {
    if (!committed) return abort(committed.error());
    acks_settled_ += count;
    proceed();
  };
  mailroom().commits().add({{}, std::move(settlements), count * kAckBytes, std::move(done)});
}

}  // namespace smgate::gateway
