#include "gateway/relay/bulletin.h"

#include "gateway/cluster/news.pb.h"

namespace smgate::gateway {
namespace {

void describe_transient(Sequence after, const Letter& letter, news::Transient& transient) {
  transient.set_after(after);
  transient.set_id(letter.id.copy());
  transient.set_accepted_at_ms(to_unix_ms(letter.accepted_at));
  transient.set_cover(letter.cover);
  transient.set_body(letter.body);
  for (const Copy& copy : letter.copies) {
    news::Transient::Copy& sent = *transient.add_copies();
    sent.set_mailbox(number_of(copy.mailbox));
    sent.set_part(copy.part);
  }
}

std::vector<MailItem> take_transient(news::Transient& transient) {
  const auto letter = std::make_shared<Letter>(Letter{
      .id = LetterId::from(transient.id()).value_or(LetterId{}),
      .accepted_at = from_unix_ms(transient.accepted_at_ms()),
      .cover = std::move(*transient.mutable_cover()),
      .body = std::move(*transient.mutable_body()),
  });
  std::vector<MailItem> items;
  for (news::Transient::Copy& copy : *transient.mutable_copies()) {
    items.push_back({0, MailboxId{copy.mailbox()}, letter, letter->copies.size()});
    letter->copies.push_back({MailboxId{copy.mailbox()}, std::move(*copy.mutable_part())});
  }
  return items;
}

}  // namespace

Bulletin Bulletin::of(const Context& context, const Tenant& tenant, news::News& message) {
  const news::Commit& commit = message.commit();
  Bulletin bulletin{commit.number(), commit.after(), commit.head()};
  for (const uint64_t mailbox : commit.mailboxes())
    bulletin.mailboxes.push_back(MailboxId{mailbox});
  const int settled = std::min(commit.settled_mailboxes_size(), commit.settled_sequences_size());
  for (int i = 0; i < settled; ++i) {
    bulletin.settled.emplace_back(MailboxId{commit.settled_mailboxes(i)},
                                  commit.settled_sequences(i));
  }
  for (news::Transient& transient : *message.mutable_transients()) {
    for (Posted& one : unseal(context, tenant, take_transient(transient))) {
      bulletin.transients.emplace_back(transient.after(), std::move(one));
    }
  }
  return bulletin;
}

void Bulletin::send(const Context& context, const Tenant& tenant) const {
  if (!posted || (number == 0 && transients.empty())) return;
  news::News message;
  news::Commit& commit = *message.mutable_commit();
  commit.set_number(number);
  commit.set_after(after);
  commit.set_head(head);
  for (const Posted& one : *posted) commit.add_mailboxes(number_of(one.device->mailbox));
  for (const auto& [mailbox, sequence] : settled) {
    commit.add_settled_mailboxes(number_of(mailbox));
    commit.add_settled_sequences(sequence);
  }
  for (const auto& [behind, one] : transients) {
    if (one.copy == 0) describe_transient(behind, *one.mail->letter, *message.add_transients());
  }
  tell_peers(context, tenant.vault(), message);
}

}  // namespace smgate::gateway
