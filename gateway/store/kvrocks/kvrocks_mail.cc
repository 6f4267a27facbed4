#include "gateway/store/kvrocks/kvrocks_mail.h"

#include "gateway/store/kvrocks/letters.h"
#include "gateway/store/kvrocks/mail_search.h"

namespace smgate::gateway::kvrocks {
namespace {

/// For `read_batch` in lua/commit.lua.
Job commit_job(TenantId tenant, const MailBatch& batch) {
  Job job{"commit", tenant, {""}, 1 + batch.acknowledgements.size()};
  ByteWriter writer;
  writer.u64(batch.directory_version).u64(batch.quota.stored_bytes).u32(batch.quota.mailbox_depth);
  writer.u64(encode_time(batch.now)).u32(static_cast<uint32_t>(batch.acknowledgements.size()));
  for (const auto& [sequence, receipt] : batch.acknowledgements) {
    writer.u64(std::min(sequence, kNever)).u8(receipt ? 1 : 0);
    if (receipt) describe_letter(*receipt, writer, job.arguments);
  }
  writer.u32(static_cast<uint32_t>(batch.submissions.size()));
  for (const Submission& submission : batch.submissions) {
    const Enclosures& attachments = submission.attachments;
    writer.raw(submission.letter->id).raw(submission.fingerprint);
    writer.u64(encode_time(submission.sent_at)).u64(number_of(attachments.sender));
    writer.u32(static_cast<uint32_t>(attachments.ids.size() * BlobId::kSize));
    for (const BlobId& id : attachments.ids) writer.raw(id);
    describe_letter(*submission.letter, writer, job.arguments);
    job.items += submission.letter->copies.size();
  }
  job.arguments[0] = writer.take();
  return job;
}

Result<MailResult> result_of(const Outcome& outcome, size_t receipts, size_t submissions) {
  MailResult result{.before = outcome.before.mark, .after = outcome.after.mark};
  ByteReader reader(outcome.answer.text);
  for (size_t i = 0; i < receipts + submissions; ++i) {
    Verdict& verdict = (i < receipts ? result.receipts : result.submissions).emplace_back();
    verdict.kind = static_cast<Verdict::Kind>(reader.u8());
    verdict.accepted_at = decode_time(reader.u64());
    verdict.first_sequence = reader.u64();
    for (ByteReader skipped(reader.field()); !skipped.empty();) {
      verdict.skipped.push_back(MailboxId{skipped.u64()});
    }
  }
  if (reader.finished()) return result;
  return reason::kOutcomeUnknown("The store's answer could not be read; retry with the same id.");
}

/// Steps from mailbox to mailbox through the list of their pages, which each one's depth ends.
Result<std::vector<Depth>> read_all_depths(Reading& reading, TenantId tenant) {
  constexpr size_t kAtOnce = 1024;
  std::vector<Depth> depths;
  for (Bytes from = "-";;) {
    SMGATE_ASSIGN(const Reply list,
                  reading.ask(range(key::of(tenant, "mailboxes"), from, "+", kAtOnce)));
    for (size_t i = 0; i < list.items.size(); i += 2) {
      const Bytes mailbox = list[i].text.substr(0, 8);
      const uint32_t messages = ByteReader(list[i + 1].text).u32();
      if (messages > 0) depths.push_back({MailboxId{number_in(mailbox)}, messages});
      from = (list[i + 1].text.empty() ? "[" : "(") + mailbox + "\xff";
    }
    if (list.items.size() < 2 * kAtOnce) return depths;
  }
}

}  // namespace

void KvrocksMail::commit(TenantId tenant, std::shared_ptr<const MailBatch> batch,
                         Completion<MailResult> done) {
  auto finish = [receipts = batch->acknowledgements.size(), submissions = batch->submissions.size(),
                 done = std::move(done)](const Result<Outcome>& outcome) {
    done(outcome ? result_of(*outcome, receipts, submissions) : outcome.error());
  };
  groups_.submit(commit_job(tenant, *batch), std::move(finish));
}

Result<MailPage> KvrocksMail::read(TenantId tenant, const MailQuery& query) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  SMGATE_ASSIGN(MailPage page, search_mail(reading, tenant, query));
  // A caller that has set no bound gets only what is confirmed, like any other.
  if (query.up_to >= kNever) SMGATE_TRY(reading.confirm());
  return page;
}

Result<std::vector<Depth>> KvrocksMail::depths(
    TenantId tenant, const std::optional<std::vector<MailboxId>>& mailboxes) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  std::vector<Depth> depths;
  if (mailboxes) {
    SMGATE_ASSIGN(const auto counts, read_depths(reading, tenant, *mailboxes));
    for (size_t i = 0; i < counts.size(); ++i) {
      if (counts[i][0] > 0) depths.push_back({(*mailboxes)[i], counts[i][0]});
    }
  } else {
    SMGATE_ASSIGN(depths, read_all_depths(reading, tenant));
  }
  SMGATE_TRY(reading.confirm());
  return depths;
}

void KvrocksMail::sweep(TenantId tenant, Time now, Completion<SweepResult> done) {
  auto finish = [done = std::move(done)](const Result<Outcome>& outcome) {
    if (!outcome) return done(outcome.error());
    ByteReader reader(outcome->answer.text);
    done(SweepResult{reader.u64(), reader.u64()});
  };
  groups_.submit({"sweep_mail", tenant, {u64(encode_time(now))}}, std::move(finish));
}

Time KvrocksMail::purge_floor() const {
  const std::scoped_lock lock(floor_mutex_);
  Time floor = raised_to_;
  for (const auto& group : groups_.all()) floor = std::max(floor, group->view().purge_floor);
  return floor;
}

void KvrocksMail::raise_purge_floor(Time floor, Completion<void> done) {
  struct Tally {
    size_t left = 0;
    bool any_raised = false;
    Completion<void> done;
  };
  const auto tally = std::make_shared<Tally>(Tally{groups_.all().size(), false, std::move(done)});
  const auto finish = [this, tally](const Result<Outcome>& outcome) {
    std::unique_lock lock(floor_mutex_);
    if (outcome) raised_to_ = std::max(raised_to_, decode_time(number_in(outcome->answer.text)));
    tally->any_raised |= outcome.ok();
    if (--tally->left > 0) return;
    lock.unlock();
    tally->done(tally->any_raised ? Status() : outcome.error());
  };
  for (const auto& group : groups_.all()) {
    group->submit({"raise_floor", kDeployment, {u64(encode_time(floor))}}, finish);
  }
}

}  // namespace smgate::gateway::kvrocks
