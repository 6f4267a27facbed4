#include "gateway/relay/commit_loop.h"

#include "base/reasons.h"
#include "gateway/attachments/chunks.h"
#include "gateway/relay/routing.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

/// Tenants share each sync, so one tenant's commit must not take long to write.
constexpr size_t kCommitBytes = 4 * kMiB;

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

CommitLoop::CommitLoop(const Context& context, Tenant& tenant, Strand& strand,
                       const std::atomic<bool>& disk_is_full, Publish publish)
    : context_(context),
      tenant_(tenant),
      strand_(strand),
      disk_is_full_(disk_is_full),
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
  auto batch = std::make_shared<MailBatch>(
      MailBatch{tenant_.vault().version(), tenant_.allowance().quota, context_.now()});

  for (size_t bytes = 0; !waiting_.empty() && bytes < kCommitBytes; waiting_.pop_front()) {
    const Errand& errand = committing_.emplace_back(std::move(waiting_.front()));
    bytes += errand.bytes;
    for (const auto& [sequence, mailbox, reply] : errand.settlements) {
      batch->acknowledgements.push_back({sequence, reply.mail ? reply.mail->letter : nullptr});
    }
    for (Applicant& applicant : errand.applicants) {
      if (applicant.letter) stage(applicant, *batch);
    }
  }
  const size_t items = batch->acknowledgements.size() + batch->submissions.size();
  if (items == 0) return strand_.post([this] { finish(MailResult()); });
  context_.counters.commits.count(items);
  context_.store.mail().commit(tenant_.id(), std::move(batch), [this](Result<MailResult> result) {
    strand_.post([this, result = std::move(result)] { finish(result); });
  });
}

void CommitLoop::stage(Applicant& applicant, MailBatch& batch) {
  if (!applicant.refused() && !applicant.transient && disk_is_full_) {
    applicant.refuse(reason::kDiskFull(
        "The gateway's disk is nearly full, so it takes no new mail until space is freed.", 5s));
  }
  std::vector<DeviceRef> devices = route(tenant_.directory(), applicant);
  const v1::Error& refusal = applicant.result->error();
  if (applicant.draft &&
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

void CommitLoop::finish(const Result<MailResult>& result) {
  turn_.reset();
  Status status;
  Changes changes;
  if (result) {
    changes = conclude(*result);
  } else {
    context_.counters.fault("commit_failed", result.error().message);
    status = result.error();
    std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(committing_));
  }
  routes_.clear();
  const std::vector<Errand> errands = std::exchange(committing_, {});

  // The next commit starts first, so that the disk works while this one is announced.
  busy_ = false;
  start();
  publish_(changes);
  for (const Errand& errand : errands) errand.done(status);
}

CommitLoop::Changes CommitLoop::conclude(const MailResult& result) {
  Changes changes;
  auto& [settled, posted] = changes;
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
