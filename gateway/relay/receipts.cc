#include "gateway/relay/receipts.h"

#include "base/byte_io.h"
#include "base/reasons.h"

namespace smgate::gateway {
namespace {

bool carries_receipt(const AckJob& job) {
  return job.status && job.delivery.route && !job.ack->receipt().empty();
}

void check_receipts(const engine::Engine& engine, std::span<AckJob> jobs) {
  std::vector<engine::DigestJob> hashes;
  for (const AckJob& job : jobs) {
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

/// A receipt is known by the position that it answers.
LetterId id_of(const v1::Position& position) {
  return LetterId::prefix_of(ByteWriter(16).u64(position.epoch()).u64(position.sequence()).view());
}

}  // namespace

Outstanding Outstanding::of(const Posted& posted) {
  const std::optional<engine::Digest> hash = posted.receipt_hash();
  if (!hash) return {posted.device->mailbox};
  const auto& cover = std::get<Cover>(posted.mail->content);
  return {posted.device->mailbox,
          ReceiptRoute{cover.sender, posted.device,
                       envelope::MessageId::prefix_of(cover.header.message_id()), *hash}};
}

std::vector<Settlement> settle(const Context& context, const Tenant& tenant,
                               std::span<AckJob> jobs) {
  check_receipts(context.engine, jobs);

  const Time now = context.now();
  std::vector<Settlement> settlements;
  std::vector<Unsealed> letters;
  for (const AckJob& job : jobs) {
    if (!job.status) continue;
    Settlement& settlement =
        settlements.emplace_back(Settlement{job.ack->position().sequence(), job.delivery.mailbox});
    if (!carries_receipt(job)) continue;
    DeviceRef sender = tenant.directory().owner_of(job.delivery.route->sender);
    if (!sender || sender->revoked) continue;

    const auto letter = std::make_shared<Letter>(Letter{
        .id = id_of(job.ack->position()),
        .accepted_at = now,
        .expires_at = now + context.config.limits.retention,
        .copies = {{sender->mailbox}},
    });
    settlement.receipt = {.device = std::move(sender),
                          .mail = std::make_shared<Mail>(Mail{letter, receipt_of(job)})};
    letters.push_back({&tenant, settlement.receipt.mail.get(), letter.get()});
  }
  seal_covers(context.engine, letters);
  return settlements;
}

}  // namespace smgate::gateway
