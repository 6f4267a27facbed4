#include "gateway/relay/mail_watch.h"

namespace smgate::gateway {
namespace {

/// So many of the longest names still make a small response.
constexpr uint64_t kMostMailboxesReported = 1024;

}  // namespace

Status MailWatch::take(const ArenaPtr<v1::WatchMailRequest>& request, size_t /*wire_bytes*/) {
  SMGATE_ASSIGN(coverage_, Coverage::of(context().config, caller(), request->mailboxes()));
  mailroom().listen(*this, coverage_->fixed());
  count(coverage_->mailboxes(caller()), [this](const std::vector<Depth>& depths) {
    for (const Depth& depth : depths) mark(depth.mailbox);
    backlog_ = news_.size();
  });
  return {};
}

void MailWatch::detach() {
  if (coverage_) mailroom().stop_listening(*this, coverage_->fixed());
}

void MailWatch::offer(const Posted& posted) {
  const bool is_message = posted.sequence != 0 && posted.role() != v1::ROLE_UNSPECIFIED;
  if (is_message && caller().may_act_as(posted.device->address)) mark(posted.device->mailbox);
}

void MailWatch::mark(MailboxId mailbox) {
  if (marked_.insert(mailbox).second) news_.push_back(mailbox);
}

void MailWatch::advance() {
  if (!coverage_ || counting_ || !is_open() || !has_room()) return;
  if (news_.empty() && caught_up_) return;
  const size_t most = std::min(kMostMailboxesReported, context().config.limits.max_batch_items);
  std::vector<MailboxId> mailboxes;
  for (; !news_.empty() && mailboxes.size() < most; news_.pop_front()) {
    marked_.erase(mailboxes.emplace_back(news_.front()));
  }
  backlog_ -= std::min(backlog_, mailboxes.size());
  count(std::move(mailboxes), [this](const std::vector<Depth>& depths) { report(depths); });
}

void MailWatch::count(std::optional<std::vector<MailboxId>> mailboxes,
                      std::function<void(const std::vector<Depth>&)> then) {
  counting_ = true;
  mailroom().post_read([this, self = shared_from_this(), mailboxes = std::move(mailboxes),
                        then = std::move(then)] {
    post([this, then, depths = context().store.mail().depths(caller().tenant->id(), mailboxes)] {
      counting_ = false;
      if (!depths) abort(depths.error());
      if (!has_ended()) then(*depths);
    });
  });
}

void MailWatch::report(const std::vector<Depth>& depths) {
  v1::WatchMailResponse response;
  for (const auto& [mailbox, messages] : depths) {
    const DeviceRef device = caller().tenant->directory().owner_of(mailbox);
    if (!device || device->deleted) continue;
    v1::WaitingMail& waiting = *response.add_waiting();
    *waiting.mutable_mailbox() = device->address;
    waiting.set_messages(messages);
  }
  if (backlog_ == 0) response.set_caught_up(!std::exchange(caught_up_, true));
  if (response.waiting().empty() && !response.caught_up()) return;
  const size_t bytes = kKiB + response.ByteSizeLong();
  hold(bytes);
  write(response, bytes);
}

}  // namespace smgate::gateway
