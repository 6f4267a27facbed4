#include "gateway/relay/receipts.h"

#include "base/byte_io.h"
#include "base/reasons.h"

namespace smgate::gateway {
namespace {

bool carries_receipt(const AckJob& job) {
  return job.status && job.delivery.route && job.delivery.route->receipt_hash &&
         !job.ack->receipt().empty();
}

void check_receipts(const engine::Engine& engine, std::span<AckJob> jobs) {
  std::vector<engine::DigestJob> hashes;
  for (AckJob& job : jobs) {
    if (job.status && job.ack->cannot_open() && !job.ack->receipt().empty()) {
      job.status =
          reason::kBadRequest("An acknowledgement has a receipt or `cannot_open`, not both.");
    }
    if (carries_receipt(job)) hashes.push_back({{job.ack->receipt()}});
  }
  engine.digest(hashes);
  auto hash = hashes.begin();
  for (AckJob& job : jobs) {
    if (!carries_receipt(job)) continue;
    if ((hash++)->digest != job.delivery.route->receipt_hash ||
        job.ack->receipt().size() != envelope::ReceiptValue::kSize) {
      job.status = reason::kBadReceipt(
          "That is not this delivery's receipt; send the one that opening it gave, or none.");
    }
  }
}

v1::Receipt receipt_of(const AckJob& job) {
  v1::Receipt receipt;
  receipt.set_message_id(job.delivery.route->message_id.copy());
  *receipt.mutable_recipient() = job.delivery.route->recipient->address;
  receipt.set_value(job.ack->receipt());
  return receipt;
}

v1::Notice notice_of(const ReturnRoute& route, v1::NoticeKind kind) {
  v1::Notice notice;
  notice.set_message_id(route.message_id.copy());
  *notice.mutable_recipient() = route.recipient->address;
  notice.set_kind(kind);
  return notice;
}

/// Gathers settlements, and writes the letters that answer their senders.
class Settler {
 public:
  Settler(const Context& context, const Tenant& tenant, size_t expected)
      : context_(context),
        tenant_(tenant),
        now_(context.now()),
        retention_(tenant.allowance().retention) {
    settlements_.reserve(expected);
  }

  void remove(Sequence sequence, MailboxId mailbox) { settlements_.push_back({sequence, mailbox}); }

  /// Answers the sender of the delivery that was last removed.
  void answer(const ReturnRoute& route, decltype(Mail::content) content) {
    DeviceRef sender = tenant_.directory().owner_of(route.sender);
    if (!sender || sender->revoked) return;
    Settlement& settlement = settlements_.back();
    // An answer is known by the position that it answers.
    ByteWriter id(LetterId::kSize);
    id.u64(context_.store.mail().epoch()).u64(settlement.sequence);
    const auto letter = std::make_shared<Letter>(Letter{
        .id = LetterId::prefix_of(id.view()),
        .accepted_at = now_,
        .expires_at = now_ + retention_,
        .copies = {{sender->mailbox}},
    });
    settlement.answer = {.device = std::move(sender),
                         .mail = std::make_shared<Mail>(Mail{letter, std::move(content)})};
    letters_.push_back({&tenant_, settlement.answer.mail.get(), letter.get()});
  }

  std::vector<Settlement> finish() {
    seal_covers(context_.engine, letters_);
    return std::move(settlements_);
  }

 private:
  const Context& context_;
  const Tenant& tenant_;
  Time now_;
  std::chrono::seconds retention_;
  std::vector<Settlement> settlements_;
  std::vector<Unsealed> letters_;
};

}  // namespace

Outstanding Outstanding::of(const Posted& posted) {
  if (posted.role() != v1::ROLE_RECIPIENT) return {posted.device->mailbox};
  const auto& cover = std::get<Cover>(posted.mail->content);
  return {posted.device->mailbox,
          ReturnRoute{cover.sender, posted.device,
                      envelope::MessageId::prefix_of(cover.header.message_id()),
                      posted.receipt_hash()}};
}

std::vector<Settlement> settle(const Context& context, const Tenant& tenant,
                               std::span<AckJob> jobs) {
  check_receipts(context.engine, jobs);
  Settler settler(context, tenant, jobs.size());
  for (const AckJob& job : jobs) {
    if (!job.status) continue;
    const auto& [mailbox, route, unopened] = job.delivery;
    settler.remove(job.ack->position().sequence(), mailbox);
    if (carries_receipt(job)) {
      settler.answer(*route, receipt_of(job));
    } else if (route && (unopened || job.ack->cannot_open())) {
      settler.answer(*route, notice_of(*route, v1::NOTICE_KIND_CANNOT_OPEN));
    }
  }
  return settler.finish();
}

std::vector<Settlement> settle_expired(const Context& context, const Tenant& tenant,
                                       std::span<const MailItem> items) {
  const std::vector<Posted> readable = unseal(context, tenant, items);
  auto posted = readable.begin();
  Settler settler(context, tenant, items.size());
  for (const MailItem& item : items) {
    settler.remove(item.sequence, item.mailbox);
    if (posted == readable.end() || posted->sequence != item.sequence) continue;
    if (const auto route = Outstanding::of(*posted++).route) {
      settler.answer(*route, notice_of(*route, v1::NOTICE_KIND_EXPIRED));
    }
  }
  return settler.finish();
}

}  // namespace smgate::gateway
