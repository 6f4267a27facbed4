#include "gateway/store/rocks/rocks_mail.h"

#include "base/reasons.h"
#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {
namespace {

/// Younger bundles are likely to be acknowledged whole, so rewriting them would be wasted.
constexpr auto kSettlingTime = std::chrono::minutes(1);
/// Commits wait for a sweep, so one visits and changes only this many bundles.
constexpr size_t kVisitsPerSweep = 4096;
constexpr size_t kChangesPerSweep = 32;
/// Most write nothing, but none should go ahead of mail.
constexpr size_t kSweepBytes = size_t{64} << 10;

/// Besides its body, a delivery costs a commit as much time as so many bytes.
constexpr size_t kItemBytes = 1024;

using Picked = std::span<const PickedLetter>;

size_t weigh(const MailBatch& batch) {
  size_t bytes = batch.acknowledgements.size() * kItemBytes;
  for (const Submission& submission : batch.submissions) {
    bytes += submission.letter->body.size() + submission.letter->copies.size() * kItemBytes;
  }
  return bytes;
}

/// The letters in `slots`. There are none if the bundle has gone.
Result<std::vector<PickedLetter>> read_letters(const Database& database, TenantId tenant,
                                               Sequence first, std::span<const uint32_t> slots,
                                               bool fill_cache) {
  SMGATE_ASSIGN(const Database::Hold hold, database.hold());
  rocksdb::ReadOptions options;
  options.fill_cache = fill_cache;
  rocksdb::PinnableSlice value;
  const rocksdb::Status status =
      database.db().Get(options, database.log(), key::bundle(tenant, first), &value);
  if (!status.ok() && !status.IsNotFound()) {
    database.condition().suspect(status);
    return read_error(status);
  }
  auto letters = pick_letters(view_of(value), slots);
  if (!letters) return reason::kDamaged("The store has a damaged bundle of letters.");
  return *std::move(letters);
}

/// Rewrites a bundle without the letters that are done, so that one idle mailbox cannot pin them.
Status shrink(const Database& database, TenantId tenant, Sequence first, const Bundle& bundle,
              MailPlan& plan) {
  std::vector<uint32_t> waiting;
  for (uint32_t slot = 0; slot < bundle.slots.size(); ++slot) {
    if (!bundle.progress.done[slot]) waiting.push_back(slot);
  }
  SMGATE_ASSIGN(const auto letters, read_letters(database, tenant, first, waiting, false));
  ByteWriter writer;
  for (const auto& [letter, placements] : letters) append_letter(writer, *letter, placements);
  plan.rewrite(first, writer.take());
  return {};
}

}  // namespace

template <class T>
void RocksMail::change(TenantId tenant, Time now, size_t bytes, Decide<T> decide,
                       Completion<T> done) {
  struct Staged {
    std::optional<MailPlan> plan;
    T result;
  };
  const auto staged = std::make_shared<Staged>();
  TenantMail& mail = mail_of(tenant);

  auto stage = [=, this, &mail, decide = std::move(decide)](rocksdb::WriteBatch& writes) -> Status {
    MailPlan& plan = staged->plan.emplace(tenant, mail.index, mail.numbered, now);
    SMGATE_ASSIGN(staged->result, decide(mail, plan, writes));
    plan.write_to(database_, writes);
    mail.numbered = plan.head();
    const std::scoped_lock lock(mail.mutex);
    mail.writing = &plan;
    return {};
  };
  auto finish = [staged, &mail, done = std::move(done)](const Status& status) {
    {
      const std::scoped_lock lock(mail.mutex);
      mail.writing = nullptr;
      if (status) {
        staged->plan->apply_to(mail.index);
        mail.head = staged->plan->head();
      }
    }
    if (!status) return done(status.error());
    done(std::move(staged->result));
  };
  commits_.append({tenant, std::move(stage), std::move(finish), bytes});
}

void RocksMail::commit(TenantId tenant, std::shared_ptr<const MailBatch> batch,
                       Completion<MailResult> done) {
  const auto blobs = std::make_shared<BlobPlan>(tenant, blobs_.of(tenant));
  const auto ids = std::make_shared<IdBook>(tenant, batch->submissions);
  const auto decide = [=, this](TenantMail&, MailPlan& plan, rocksdb::WriteBatch& writes) {
    return decide_commit(tenant, *batch, plan, *blobs, *ids, writes);
  };
  auto finish = [this, blobs, ids, done = std::move(done)](Result<MailResult> result) {
    if (result) {
      blobs->apply();
      ids->apply_to(ids_);
    }
    done(std::move(result));
  };
  change<MailResult>(tenant, batch->now, weigh(*batch), decide, std::move(finish));
}

Result<MailResult> RocksMail::decide_commit(TenantId tenant, const MailBatch& batch, MailPlan& plan,
                                            BlobPlan& blobs, IdBook& ids,
                                            rocksdb::WriteBatch& writes) {
  SMGATE_TRY(versions_.check(tenant, batch.directory_version));
  SMGATE_TRY(ids.look_up(ids_));

  Quota quota = batch.quota;
  quota.stored_bytes -= std::min(quota.stored_bytes, blobs.index().reserved_bytes());

  MailResult result;
  result.receipts.reserve(batch.acknowledgements.size());
  result.submissions.resize(batch.submissions.size());
  for (const Acknowledgement& ack : batch.acknowledgements) {
    const bool send_receipt = plan.settle(ack.sequence) && ack.receipt;
    result.receipts.push_back(send_receipt ? plan.file(*ack.receipt, true, quota) : Verdict{});
  }
  bool any_stored = false;
  for (size_t i = 0; i < batch.submissions.size(); ++i) {
    const auto& [letter, fingerprint, sent_at, attachments] = batch.submissions[i];
    Verdict& verdict = result.submissions[i];
    if (const std::optional<KnownId>& first = ids.known(i);
        first && !database_.options().allow_replays) {
      verdict = first->fingerprint == fingerprint
                    ? Verdict{Verdict::kDuplicate, first->accepted_at, first->skipped}
                    : Verdict{Verdict::kConflict};
    } else if (sent_at < database_.purge_floor()) {
      verdict.kind = Verdict::kTooOld;
    } else if (const auto objection = blobs.objection(attachments, batch.now)) {
      verdict.kind = *objection;
    } else {
      verdict = plan.file(*letter, false, quota);
    }
    if (verdict.kind == Verdict::kStored) {
      blobs.name(batch.submissions[i], verdict);
      ids.remember(i, {sent_at, verdict.accepted_at, fingerprint, verdict.skipped});
      newest_send_time_ = std::max(newest_send_time_, sent_at);
      any_stored = true;
    }
  }
  ids.write_to(database_, writes);
  blobs.write_to(database_, writes);
  if (any_stored)
    writes.Put(database_.meta(), key::kNewestSendTime,
               encode_number(encode_time(newest_send_time_)));
  return result;
}

void RocksMail::sweep(TenantId tenant, Time now, Completion<SweepResult> done) {
  const auto decide = [=, this](TenantMail& mail, MailPlan& plan, rocksdb::WriteBatch&) {
    return decide_sweep(tenant, now, mail, plan);
  };
  change<SweepResult>(tenant, now, kSweepBytes, decide, std::move(done));
}

SweepResult RocksMail::decide_sweep(TenantId tenant, Time now, TenantMail& mail,
                                    MailPlan& plan) const {
  SweepResult result;
  size_t visited = 0;
  size_t changed = 0;
  const MailIndex::Bundles& bundles = mail.index.bundles();
  for (auto at = bundles.lower_bound(std::exchange(mail.sweep_from, 0)); at != bundles.end();
       ++at) {
    const auto& [first, bundle] = *at;
    if (++visited > kVisitsPerSweep || changed == kChangesPerSweep) {
      mail.sweep_from = first;
      result.more = true;
      break;
    }
    uint64_t live_bytes = 0;
    bool any_expired = false;
    for (const Bundle::Entry& entry : bundle.entries) {
      if (entry.live_slots == 0) continue;
      live_bytes += entry.bytes;
      any_expired |= entry.expires_at <= now;
    }
    for (size_t slot = 0; any_expired && slot < bundle.slots.size(); ++slot) {
      if (bundle.progress.done[slot] || !bundle.has_expired(slot, now)) continue;
      result.last_expired = first + slot;
      if (result.first_expired == 0) result.first_expired = result.last_expired;
    }
    if (bundle.written_at + kSettlingTime <= now && 2 * live_bytes < bundle.progress.disk_bytes) {
      // A bundle that cannot be read stays as it is, and its readers report it.
      if (shrink(database_, tenant, first, bundle, plan)) ++changed;
    }
  }
  return result;
}

Result<MailPage> RocksMail::read(TenantId tenant, const MailQuery& query) const {
  TenantMail& mail = mail_of(tenant);
  const MailIndex::Selection selection = [&] {
    const std::scoped_lock lock(mail.mutex);
    return mail.index.select(query);
  }();

  // A bundle is worth caching only if the rest of it is left for other reads.
  const bool is_partial = query.mailboxes || !query.shards.all() || query.max_items == 1;
  const bool fill_cache = is_partial && !query.audit;
  MailPage page{{}, selection.scanned_to};
  for (auto at = selection.locations.begin(); at != selection.locations.end();) {
    const auto begin = at;
    std::vector<uint32_t> slots;
    for (; at != selection.locations.end() && at->first == begin->first; ++at) {
      slots.push_back(at->slot);
    }
    const auto letters = read_letters(database_, tenant, begin->first, slots, fill_cache);
    if (!letters && !letters.error().is(reason::kDamaged)) return letters.error();
    const size_t start = page.items.size();
    for (const auto& [letter, placements] : letters ? std::span(*letters) : Picked()) {
      for (const auto& [slot, copy] : placements) {
        page.items.push_back({begin->first + slot, letter->copies[copy].mailbox, letter, copy});
      }
    }
    if (page.items.size() - start < slots.size()) add_lost(mail, {begin, at}, page.items);
  }
  return page;
}

void RocksMail::add_lost(TenantMail& mail, std::span<const MailIndex::Location> wanted,
                         std::vector<MailItem>& items) {
  const std::scoped_lock lock(mail.mutex);
  for (const auto& [first, slot, mailbox] : wanted) {
    const Sequence sequence = first + slot;
    const auto place = std::ranges::lower_bound(items, sequence, {}, &MailItem::sequence);
    if (place != items.end() && place->sequence == sequence) continue;
    // What is not there may just have been acknowledged.
    const bool settled = mail.index.find_waiting(sequence) == mail.index.bundles().end() ||
                         (mail.writing != nullptr && mail.writing->settles(first, slot));
    if (!settled) items.insert(place, {sequence, mailbox});
  }
}

Result<std::vector<Depth>> RocksMail::depths(
    TenantId tenant, const std::optional<std::vector<MailboxId>>& mailboxes) const {
  TenantMail& mail = mail_of(tenant);
  const std::scoped_lock lock(mail.mutex);
  return mail.index.depths(mailboxes);
}

uint64_t RocksMail::stored_bytes(TenantId tenant) const {
  TenantMail& mail = mail_of(tenant);
  const std::scoped_lock lock(mail.mutex);
  return mail.index.stored_bytes();
}

bool RocksMail::is_waiting(TenantId tenant, Sequence sequence) const {
  TenantMail& mail = mail_of(tenant);
  const std::scoped_lock lock(mail.mutex);
  return mail.index.find_waiting(sequence) != mail.index.bundles().end();
}

uint64_t RocksMail::disk_bytes() const {
  uint64_t bytes = 0;
  const std::scoped_lock lock(mutex_);
  for (auto& [tenant, mail] : tenants_) {
    const std::scoped_lock index_lock(mail.mutex);
    bytes += mail.index.disk_bytes();
  }
  return bytes;
}

void RocksMail::add_to(StoreState& state) const {
  const std::scoped_lock lock(mutex_);
  for (auto& [tenant, mail] : tenants_) {
    const std::scoped_lock index_lock(mail.mutex);
    state.waiting += mail.index.waiting();
    state.stored_bytes += mail.index.stored_bytes();
  }
}

void RocksMail::raise_purge_floor(Time floor, Completion<void> done) {
  const auto raised = std::make_shared<Time>();
  auto stage = [=, this](rocksdb::WriteBatch& writes) {
    const Time past_every_id =
        newest_send_time_ == Time() ? Time() : newest_send_time_ + std::chrono::milliseconds(1);
    *raised = std::max(purge_floor(), std::min(floor, past_every_id));
    if (*raised != purge_floor()) {
      writes.Put(database_.meta(), key::kPurgeFloor, encode_number(encode_time(*raised)));
    }
    return Status();
  };
  auto finish = [=, this, done = std::move(done)](const Status& status) {
    if (status) database_.set_purge_floor(*raised);
    done(status);
  };
  commits_.append({kDeployment, stage, std::move(finish)});
}

void RocksMail::forget(TenantId tenant) {
  TenantMail& mail = mail_of(tenant);
  const std::scoped_lock lock(mail.mutex);
  mail.index = {};
}

RocksMail::TenantMail& RocksMail::mail_of(TenantId tenant) const {
  const std::scoped_lock lock(mutex_);
  return tenants_[tenant];
}

}  // namespace smgate::gateway::rocks
