#include "gateway/store/rocks/mail_index.h"

#include <queue>

namespace smgate::gateway::rocks {

/// Is offered deliveries in order, and keeps the live ones until the query is satisfied.
class MailIndex::Selector {
 public:
  explicit Selector(const MailQuery& query) : query_(query), selection_{{}, query.up_to} {}

  /// False once it wants no more.
  bool offer(Sequence first, const Bundle& bundle, uint32_t slot) {
    const Sequence sequence = first + slot;
    if (sequence > query_.up_to) return false;
    if (bundle.progress.done[slot] || bundle.has_expired(slot, query_.now) != query_.expired ||
        !query_.shards[shard_of(bundle.slots[slot].mailbox)]) {
      return true;
    }
    const Bundle::Entry& entry = bundle.entry_at(slot);
    // What is to be delivered is copied for each mailbox. What is to be checked or dropped is not.
    const bool by_letter = query_.audit || query_.expired;
    const bool paid_for = &entry == std::exchange(last_entry_, &entry) && by_letter;
    if (selection_.locations.size() >= query_.max_items ||
        (bytes_ >= query_.max_bytes && !paid_for)) {
      selection_.scanned_to = sequence - 1;
      return false;
    }
    selection_.locations.push_back({first, slot, bundle.slots[slot].mailbox});
    if (!paid_for) bytes_ += by_letter ? entry.bytes : entry.delivery_bytes;
    return true;
  }

  Selection take() { return std::move(selection_); }

 private:
  const MailQuery& query_;
  Selection selection_;
  size_t bytes_ = 0;
  const Bundle::Entry* last_entry_ = nullptr;
};

uint32_t MailIndex::depth(MailboxId mailbox, bool notices) const {
  const auto found = mailboxes_.find(mailbox);
  return found == mailboxes_.end() ? 0 : found->second.depth[notices];
}

std::vector<Depth> MailIndex::depths(const std::optional<std::vector<MailboxId>>& wanted) const {
  std::vector<Depth> found;
  const auto note = [&](MailboxId id, uint32_t messages) {
    if (messages > 0) found.push_back({id, messages});
  };
  if (wanted) {
    for (const MailboxId id : *wanted) note(id, depth(id, false));
  } else {
    for (const auto& [id, mailbox] : mailboxes_) note(id, mailbox.depth[0]);
  }
  return found;
}

MailIndex::Bundles::const_iterator MailIndex::find_waiting(Sequence sequence) const {
  auto found = bundles_.upper_bound(sequence);
  if (found == bundles_.begin()) return bundles_.end();
  --found;
  const std::vector<bool>& done = found->second.progress.done;
  const Sequence slot = sequence - found->first;
  return slot < done.size() && !done[slot] ? found : bundles_.end();
}

MailIndex::Selection MailIndex::select(const MailQuery& query) const {
  Selector selector(query);
  if (query.mailboxes) {
    select_from_some(selector, query);
  } else {
    select_from_all(selector, query);
  }
  return selector.take();
}

void MailIndex::select_from_all(Selector& selector, const MailQuery& query) const {
  auto at = bundles_.upper_bound(query.after);
  if (at != bundles_.begin()) --at;
  for (; at != bundles_.end(); ++at) {
    const auto& [first, bundle] = *at;
    for (Sequence slot = std::max(first, query.after + 1) - first; slot < bundle.slots.size();
         ++slot) {
      if (!selector.offer(first, bundle, static_cast<uint32_t>(slot))) return;
    }
  }
}

void MailIndex::select_from_some(Selector& selector, const MailQuery& query) const {
  using Run = std::span<const Sequence>;
  const auto later = [](Run a, Run b) { return a.front() > b.front(); };
  std::priority_queue<Run, std::vector<Run>, decltype(later)> runs(later);
  for (const MailboxId id : *query.mailboxes) {
    const auto mailbox = mailboxes_.find(id);
    if (mailbox == mailboxes_.end()) continue;
    const std::vector<Sequence>& sequences = mailbox->second.sequences;
    const Run run(std::ranges::upper_bound(sequences, query.after), sequences.end());
    if (!run.empty()) runs.push(run);
  }
  while (!runs.empty()) {
    const Run run = runs.top();
    runs.pop();
    if (run.size() > 1) runs.push(run.subspan(1));
    const auto found = find_waiting(run.front());
    if (found == bundles_.end()) continue;
    const auto slot = static_cast<uint32_t>(run.front() - found->first);
    if (!selector.offer(found->first, found->second, slot)) return;
  }
}

void MailIndex::add(Sequence first, Bundle bundle) {
  for (size_t slot = 0; slot < bundle.slots.size(); ++slot) {
    Mailbox& mailbox = mailboxes_[bundle.slots[slot].mailbox];
    mailbox.sequences.push_back(first + slot);
    ++waiting_;
    ++mailbox.depth[bundle.entry_at(slot).notice];
  }
  for (const Bundle::Entry& entry : bundle.entries) stored_bytes_ += entry.bytes;
  disk_bytes_ += bundle.progress.disk_bytes;
  bundle.entries.shrink_to_fit();
  bundle.slots.shrink_to_fit();
  bundles_.emplace_hint(bundles_.end(), first, std::move(bundle));
}

void MailIndex::advance(Sequence first, Bundle::Progress progress) {
  Bundle& bundle = bundles_.at(first);
  bundle.has_stored_progress = true;
  disk_bytes_ -= std::exchange(bundle.progress.disk_bytes, progress.disk_bytes);
  bool all_done = true;
  for (size_t slot = 0; slot < bundle.slots.size(); ++slot) {
    all_done &= progress.done[slot];
    if (!progress.done[slot] || bundle.progress.done[slot]) continue;
    bundle.progress.done[slot] = true;
    Bundle::Entry& entry = bundle.entries[bundle.slots[slot].entry];
    if (--entry.live_slots == 0) stored_bytes_ -= entry.bytes;
    release(bundle.slots[slot].mailbox, entry.notice);
  }
  if (all_done) {
    bundles_.erase(first);
  } else {
    disk_bytes_ += progress.disk_bytes;
  }
}

void MailIndex::release(MailboxId id, bool notice) {
  Mailbox& mailbox = mailboxes_.at(id);
  --waiting_;
  --mailbox.depth[notice];
  const size_t waiting = size_t{mailbox.depth[0]} + mailbox.depth[1];
  if (waiting == 0) {
    mailboxes_.erase(id);
  } else if (mailbox.sequences.size() > 2 * waiting + 16) {
    std::erase_if(mailbox.sequences,
                  [&](Sequence sequence) { return find_waiting(sequence) == bundles_.end(); });
  }
}

}  // namespace smgate::gateway::rocks
