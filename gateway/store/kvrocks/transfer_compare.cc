#include <tuple>

#include "base/await.h"
#include "gateway/store/kvrocks/kvrocks_blobs.h"
#include "gateway/store/kvrocks/kvrocks_mail.h"
#include "gateway/store/kvrocks/kvrocks_records.h"
#include "gateway/store/kvrocks/reading.h"
#include "gateway/store/kvrocks/transfer.h"

namespace smgate::gateway::kvrocks {
namespace {

auto own_part(const Copy& copy) { return std::tie(copy.mailbox, copy.part, copy.archive); }

auto shared_part(const Letter& letter) {
  return std::tuple(letter.id, encode_time(letter.accepted_at), encode_time(letter.expires_at),
                    std::string_view(letter.cover), std::string_view(letter.body));
}

class Comparison {
 public:
  Comparison(const Transfer& transfer, Migration& report)
      : transfer_(transfer),
        tenant_(transfer.tenant),
        report_(report),
        records_(transfer.target),
        mail_(transfer.target),
        blobs_(transfer.target) {}

  Status run() {
    SMGATE_ASSIGN(version_, records_.version(tenant_));
    SMGATE_TRY(compare_records());
    SMGATE_TRY(compare_ids());
    SMGATE_TRY(compare_blobs());
    return compare_mail();
  }

 private:
  Status expect(bool same, const std::string& what) const {
    if (same) return {};
    return kCannotMigrate("The copy of " + what + " of tenant " + to_hex(u64(number_of(tenant_))) +
                          " differs from the embedded store. Run this again to start over.");
  }

  Status count(uint64_t bytes) const {
    report_.bytes += bytes;
    return transfer_.on_step(bytes);
  }

  Status expect_fields(std::string_view hash, uint64_t wanted) const {
    SMGATE_ASSIGN(Group* const group, transfer_.target.of(tenant_));
    SMGATE_ASSIGN(const Reply size, Reading(*group).ask({"HLEN", key::of(tenant_, hash)}));
    return expect(std::cmp_equal(size.number, wanted), "the " + std::string(hash));
  }

  Status compare_records() {
    std::deque<RecordChange> copies;
    uint64_t records = 0;
    const auto compare = [&](const RecordChange& record) -> Status {
      const auto keep = [&](uint64_t id, ByteView value) {
        copies.push_back({record.kind, id, value.copy()});
        return Status();
      };
      if (copies.empty()) {
        SMGATE_TRY(records_.scan_range(tenant_, record.kind, record.id, kItemsPerStep, keep));
      }
      SMGATE_TRY(
          expect(!copies.empty() && copies[0].id == record.id && copies[0].value == record.value,
                 "a record"));
      copies.pop_front();
      ++records;
      return count(record.value.value_or("").size());
    };
    SMGATE_TRY(transfer_.source.records(tenant_, compare));
    report_.records += records;
    return expect_fields("records", records);
  }

  /// A submission with no copies only asks whether its id is known.
  Status compare_ids() {
    std::vector<Submission> questions;
    std::vector<rocks::KnownId> expected;
    const auto ask = [&]() -> Status {
      if (questions.empty()) return {};
      const auto batch = std::make_shared<MailBatch>(
          MailBatch{.directory_version = version_, .submissions = std::exchange(questions, {})});
      const auto start = [&](const auto& done) { mail_.commit(tenant_, batch, done); };
      SMGATE_ASSIGN(const MailResult result, await<Result<MailResult>>(start));
      const auto agrees = [](const Verdict& verdict, const rocks::KnownId& known) {
        return verdict.kind == Verdict::kDuplicate && verdict.accepted_at == known.accepted_at &&
               verdict.skipped == known.skipped;
      };
      report_.message_ids += expected.size();
      return expect(std::ranges::equal(result.submissions, std::exchange(expected, {}), agrees),
                    "a message id");
    };
    SMGATE_TRY(transfer_.source.ids(tenant_, [&](const LetterId& id, const rocks::KnownId& known) {
      questions.push_back({std::make_shared<Letter>(Letter{id}), known.fingerprint, known.sent_at});
      expected.push_back(known);
      return questions.size() == kItemsPerStep ? ask() : Status();
    }));
    return ask();
  }

  Status compare_blobs() {
    const rocks::BlobIndex::Entries& entries = transfer_.source.blobs(tenant_);
    for (const auto& [id, entry] : entries) SMGATE_TRY(compare_blob(entry));
    report_.attachments += entries.size();
    return expect_fields("blobs", entries.size());
  }

  Status compare_blob(const rocks::BlobIndex::Entry& entry) {
    const Blob& blob = entry.blob;
    // Only one that is held can be found after it has expired.
    const Time time = entry.holds.empty() ? Time() : Time::max();
    const auto find = [&](MailboxId reader) {
      Result<Blob> found = blobs_.find(tenant_, blob.id, reader, time);
      if (found || !found.error().is(reason::kUnknownAttachment)) return found;
      return Result<Blob>(expect(false, "an attachment's readers").error());
    };
    for (const MailboxId reader : entry.readers) SMGATE_TRY(find(reader));
    SMGATE_ASSIGN(const Blob copy, find(blob.uploader));
    const auto facts = [](const Blob& one) {
      return std::tie(one.uploader, one.size, one.expires_at, one.cover, one.stored, one.named);
    };
    SMGATE_TRY(expect(facts(copy) == facts(blob), "an attachment"));
    for (uint64_t at = 0; at < blob.stored; at += kBytesPerStep) {
      const size_t size = std::min<uint64_t>(kBytesPerStep, blob.stored - at);
      SMGATE_ASSIGN(const Bytes ours, transfer_.source.read_blob(tenant_, blob, at, size));
      const Result<Bytes> theirs = blobs_.read(tenant_, copy, at, size, true);
      if (!theirs && !theirs.error().is(reason::kDamaged)) return theirs.error();
      SMGATE_TRY(expect(theirs && *theirs == ours, "an attachment's bytes"));
      SMGATE_TRY(count(size));
    }
    return {};
  }

  Status compare_mail() {
    MailQuery query{.up_to = mail_.head(tenant_),
                    .max_items = kItemsPerStep,
                    .max_bytes = kBytesPerStep,
                    .audit = true};
    std::deque<MailItem> items;
    const auto fetch = [&]() -> Status {
      while (items.empty() && query.after < query.up_to) {
        SMGATE_ASSIGN(const MailPage page, mail_.read(tenant_, query));
        items.assign(page.items.begin(), page.items.end());
        query.after = page.scanned_to;
      }
      return {};
    };

    std::map<MailboxId, uint32_t> depths;
    const auto compare = [&](const rocks::Export::Waiting& waiting) -> Status {
      const Letter& letter = *waiting.letter;
      std::shared_ptr<const Letter> compared;
      for (const Copy& copy : letter.copies) {
        SMGATE_TRY(fetch());
        SMGATE_TRY(expect(!items.empty() && items[0].letter, "the mail"));
        const MailItem& item = items[0];
        SMGATE_TRY(expect(
            own_part(item.letter->copies[item.copy]) == own_part(copy) &&
                (item.letter == compared || shared_part(*item.letter) == shared_part(letter)),
            "a letter"));
        compared = item.letter;
        items.pop_front();
        if (!waiting.is_notice) ++depths[copy.mailbox];
      }
      report_.deliveries += letter.copies.size();
      return count(letter.cover.size() + letter.body.size());
    };
    SMGATE_TRY(transfer_.source.letters(tenant_, compare));
    SMGATE_TRY(fetch());
    SMGATE_TRY(expect(items.empty(), "the mail"));

    SMGATE_ASSIGN(const std::vector<Depth> listed, mail_.depths(tenant_, std::nullopt));
    std::map<MailboxId, uint32_t> copied;
    for (const Depth& depth : listed) copied[depth.mailbox] = depth.messages;
    return expect(copied == depths, "the mailboxes' depths");
  }

  const Transfer& transfer_;
  TenantId tenant_;
  Migration& report_;
  KvrocksRecords records_;
  KvrocksMail mail_;
  KvrocksBlobs blobs_;
  uint64_t version_ = 0;
};

}  // namespace

Status compare_tenant(const Transfer& transfer, Migration& report) {
  return Comparison(transfer, report).run();
}

}  // namespace smgate::gateway::kvrocks
