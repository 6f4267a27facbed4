#include "gateway/relay/commit_loop.h"

#include "base/reasons.h"
#include "gateway/attachments/chunks.h"
#include "gateway/relay/routing.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

/// Tenants share each sync, so one tenant's commit must not take long to write. A commit ends with
/// the request that reaches this.
constexpr size_t kCommitBytes = 256 * kKiB;
/// In a shared store the round trips take longer than the writing.
constexpr size_t kSharedCommitBytes = 4 * kMiB;

/// Why the store did not take a submission that the relay had no objection to.
Error refusal_for(Verdict::Kind kind) {
  switch (kind) {
    case Verdict::kConflict:
      return reason::kIdReused(
          "The sender has used this message id for other content. A retry must resend the same "
          "bytes, and a new message needs a new id.");
    case Verdict::kAllFull:
      return reason::kMailboxFull("Every mailbox that the message is for is full.", 30s);
    case Verdict::kArchiveFull:
      return reason::kMailboxFull(
          "An archive's mailbox is full; no mail is taken until it is read.", 30s);
    case Verdict::kOverQuota:
      return reason::kQuotaExceeded("The tenant has reached its limit of stored bytes.", 30s);
    case Verdict::kUnknownBlob:
      return unknown_attachment();
    case Verdict::kUnfinishedBlob:
      return reason::kUploadUnfinished(
          "An attachment that the message names lacks chunks; finish its upload first.");
    default:
      return reason::kBadSendTime(
          "The send time is from before the oldest message id that the gateway remembers; check "
          "both clocks.");
  }
}

Enclosures enclosures_of(const Context& context, const Tenant& tenant, const Applicant& applicant) {
  if (applicant.refused()) return {};
  const auto& cover = std::get<Cover>(applicant.mail->content);
  Enclosures enclosures{cover.sender};
  for (const Bytes& id : cover.header.attachment_ids()) {
    enclosures.ids.push_back(blob_id_of(context.engine, tenant, id));
  }
  return enclosures;
}

void post_copies(const Applicant& applicant, const Verdict& verdict, std::vector<DeviceRef> devices,
                 std::vector<Posted>& posted) {
  if (verdict.kind != Verdict::kStored) return;
  Sequence sequence = verdict.first_sequence;
  auto skipped = verdict.skipped.begin();
  for (size_t copy = 0; copy < devices.size(); ++copy) {
    if (skipped != verdict.skipped.end() && *skipped == devices[copy]->mailbox) {
      ++skipped;
    } else {
      posted.push_back({sequence++, std::move(devices[copy]), applicant.mail, copy});
    }
  }
}

}  // namespace

CommitLoop::CommitLoop(Workshop& workshop, Tenant& tenant, Strand& strand, Publish publish)
    : workshop_(workshop),
      context_(workshop.context),
      tenant_(tenant),
      strand_(strand),
      publish_(std::move(publish)) {}

void CommitLoop::add(Errand errand) {
  waiting_.push_back(std::move(errand));
  start();
}

void CommitLoop::start() {
  if (busy_ || waiting_.empty()) return;
  busy_ = true;
  Turns::Turn turn = tenant_.turns().take_or_queue([this](Turns::Turn given) {
    strand_.post([this, given = std::move(given)]() mutable { commit(std::move(given)); });
  });
  if (turn) commit(std::move(turn));
}

void CommitLoop::commit(Turns::Turn turn) {
  turn_ = std::move(turn);
  version_ = tenant_.vault().version();
  bool has_doubts = false;
  auto batch =
      std::make_shared<MailBatch>(MailBatch{version_, tenant_.allowance().quota, context_.now()});

  const size_t most_bytes = tenant_.is_shared() ? kSharedCommitBytes : kCommitBytes;
  for (size_t bytes = 0; !waiting_.empty() && bytes < most_bytes; waiting_.pop_front()) {
    const Errand& errand = committing_.emplace_back(std::move(waiting_.front()));
    bytes += errand.bytes;
    for (const auto& [sequence, mailbox, reply] : errand.settlements) {
      batch->acknowledgements.push_back({sequence, reply.mail ? reply.mail->letter : nullptr});
    }
    if (tenant_.is_shared()) reconsider(errand.applicants);
    for (Applicant& applicant : errand.applicants) {
      if (applicant.letter) stage(applicant, *batch);
      // Only the store can tell whether the directory that refuses it is the latest.
      has_doubts |= tenant_.is_shared() && applicant.refused();
    }
  }
  const size_t items = batch->acknowledgements.size() + batch->submissions.size();
  if (items == 0 && !has_doubts) return strand_.post([this] { finish(MailResult()); });
  context_.counters.commits.count(items);
  context_.store.mail().commit(tenant_.id(), std::move(batch), [this](Result<MailResult> result) {
    strand_.post([this, result = std::move(result)] {
      const bool lost_race =
          !result && result.error().is(reason::kDirectoryChanged) && tenant_.is_shared();
      lost_race ? start_over() : finish(result);
    });
  });
}

void CommitLoop::stage(Applicant& applicant, MailBatch& batch) {
  if (!applicant.refused() && !applicant.transient && workshop_.disk_is_full) {
    applicant.refuse(reason::kDiskFull(
        "The gateway's disk is nearly full, so it takes no new mail until space is freed.", 5s));
  }
  std::vector<DeviceRef> devices = route(tenant_.directory(), applicant);
  const v1::Error& refusal = applicant.result->error();
  if (applicant.sealed &&
      (refusal.has_devices() || refusal.reason() == reason::kSenderRetired.name)) {
    // Devices or keys changed after the draft was sealed. Refusing it would put its retry behind
    // later mail, and under the turn they cannot change again.
    readmit(context_, applicant);
    devices = route(tenant_.directory(), applicant);
  }
  routes_.push_back(std::move(devices));
  if (applicant.transient) return;
  batch.submissions.push_back({applicant.letter, applicant.fingerprint, applicant.sent_at,
                               enclosures_of(context_, tenant_, applicant)});
}

void CommitLoop::reconsider(std::span<Applicant> applicants) {
  if (applicants.empty()) return;
  // An errand has one caller, whom another gateway may have revoked before it was sent.
  const Status standing = applicants.front().caller->check_standing(Time::min());
  const bool is_revoked = !standing && standing.error().code != Code::kUnavailable;
  std::vector<Applicant*> unadmitted;
  for (Applicant& applicant : applicants) {
    if (!is_revoked && applicant.judged_under.value_or(version_) == version_) continue;
    if (applicant.judged_under) applicant.judged_under = version_;
    if (applicant.letter) applicant.letter->copies.clear();
    if (is_revoked) {
      applicant.refuse(standing.error());
    } else if (applicant.mail) {
      applicant.result->Clear();
    } else {
      prepare_to_readmit(applicant);
      unadmitted.push_back(&applicant);
    }
  }
  if (!unadmitted.empty()) admit(context_, unadmitted);
}

void CommitLoop::start_over() {
  turn_.reset();
  workshop_.readers.post(tenant_.id(), [this, tried = version_, losses = ++races_lost_] {
    strand_.post([this, recovered = tenant_.recover_from_race(tried, losses)] {
      if (!recovered) return finish(recovered.error());
      routes_.clear();
      waiting_.insert(waiting_.begin(), std::make_move_iterator(committing_.begin()),
                      std::make_move_iterator(committing_.end()));
      committing_.clear();
      busy_ = false;
      start();
    });
  });
}

void CommitLoop::finish(const Result<MailResult>& result) {
  turn_.reset();
  races_lost_ = 0;
  Status status;
  Changes changes;
  if (result) {
    changes = conclude(*result);
  } else {
    context_.counters.fault("commit_failed", result.error().message);
    status = result.error();
    std::set<const void*> failed;
    for (const Errand& errand : committing_) failed.insert(errand.stream);
    for (Errand& errand : std::exchange(waiting_, {})) {
      if (failed.contains(errand.stream)) {
        committing_.push_back(std::move(errand));
      } else {
        waiting_.push_back(std::move(errand));
      }
    }
  }
  routes_.clear();
  const std::vector<Errand> errands = std::exchange(committing_, {});

  // The next commit starts first, so that the disk works while this one is announced.
  busy_ = false;
  start();
  // Acknowledgements first, so that the news of them leaves in one response with the new mail.
  for (const Errand& errand : errands) {
    if (!errand.settlements.empty()) errand.done(status);
  }
  publish_(changes);
  for (const Errand& errand : errands) {
    if (errand.settlements.empty()) errand.done(status);
  }
}

CommitLoop::Changes CommitLoop::conclude(const MailResult& result) {
  Changes changes{.before = result.before, .after = result.after};
  auto& settled = changes.settled;
  auto& posted = changes.posted;
  posted.reserve(result.receipts.size() + result.submissions.size());

  auto verdict = result.receipts.begin();
  for (Errand& errand : committing_) {
    for (Settlement& settlement : errand.settlements) {
      settled.emplace_back(settlement.mailbox, settlement.sequence);
      if (verdict->kind == Verdict::kStored) {
        settlement.answer.sequence = verdict->first_sequence;
        posted.push_back(std::move(settlement.answer));
      } else if (verdict->kind == Verdict::kAllFull) {
        context_.counters.fault("receipt_dropped",
                                "A sender's mailbox has no room for a receipt or notice");
      }
      ++verdict;
    }
  }
  context_.counters.acknowledged += result.receipts.size();

  verdict = result.submissions.begin();
  auto devices = routes_.begin();
  for (const Errand& errand : committing_) {
    for (Applicant& applicant : errand.applicants) {
      if (!applicant.letter) continue;
      if (applicant.transient) {
        pass_on(applicant, std::move(*devices++), posted);
      } else {
        answer(applicant, *verdict);
        post_copies(applicant, *verdict++, std::move(*devices++), posted);
      }
    }
  }
  return changes;
}

void CommitLoop::pass_on(Applicant& applicant, std::vector<DeviceRef> devices,
                         std::vector<Posted>& posted) {
  if (applicant.refused()) return;
  answer(applicant, {Verdict::kStored, applicant.letter->accepted_at});
  for (size_t copy = 0; copy < devices.size(); ++copy) {
    posted.push_back({0, std::move(devices[copy]), applicant.mail, copy});
  }
}

void CommitLoop::answer(Applicant& applicant, const Verdict& verdict) {
  const bool duplicate = verdict.kind == Verdict::kDuplicate;
  if (verdict.kind != Verdict::kStored && !duplicate) {
    if (!applicant.refused() || verdict.kind == Verdict::kConflict) {
      applicant.refuse(refusal_for(verdict.kind));
    }
    return;
  }
  ++(duplicate ? context_.counters.duplicates : context_.counters.accepted);
  v1::Acceptance& acceptance = *applicant.result->mutable_accepted();
  acceptance.set_accepted_at_ms(to_unix_ms(verdict.accepted_at));
  acceptance.set_duplicate(duplicate);
  for (const MailboxId mailbox : verdict.skipped) {
    if (const DeviceRef device = tenant_.directory().owner_of(mailbox)) {
      *acceptance.add_skipped() = device->address;
    }
  }
}

}  // namespace smgate::gateway
