#include "gateway/scrub/scrub.h"

#include "base/sleep.h"
#include "envelope/check.h"
#include "gateway/attachments/chunks.h"
#include "gateway/relay/mail.h"

namespace smgate::gateway {
namespace {

/// What one tenant reads before it is the next one's turn.
constexpr uint64_t kTurnBytes = 2 * kMiB;
constexpr uint32_t kTurnChunks = kTurnBytes / envelope::kChunkBytes;
/// However little a read brings, it costs the disk a block.
constexpr uint64_t kLeastReadBytes = 4 * kKiB;
/// How often a resting scrub looks for a tenant that is due.
constexpr std::chrono::minutes kDoze{1};

}  // namespace

/// What has been read, and waits to be checked.
class Scrub::Batch {
 public:
  explicit Batch(const Context& context) : context_(context) {}

  uint64_t bytes() const { return bytes_; }
  void count_read(uint64_t bytes) { bytes_ += std::max(bytes, kLeastReadBytes); }

  /// Receipts and notices are all cover, so opening that has checked them.
  void add(const TenantRef& tenant, const Posted& posted) {
    if (!std::holds_alternative<Cover>(posted.mail->content)) return;
    if (letters_.empty() || letters_.back().first.mail != posted.mail) {
      posted.describe(letters_.emplace_back(StoredLetter{tenant, posted}).delivery);
    } else {
      posted.add_capsule(*letters_.back().delivery.mutable_envelope());
    }
  }

  void add(const TenantRef& tenant, const Blob& blob, uint32_t first, envelope::Chunks chunks) {
    Sealer::Job id{&tenant->vault().sealer(), blob.id, blob.cover};
    Sealer::open(context_.engine, {&id, 1});
    if (!id.ok) return report_damage(context_, *tenant, blob, "its id");
    StoredRun& stored =
        runs_.emplace_back(StoredRun{tenant, blob, std::move(chunks), {id.output, first}});
    stored.run.chunks = &stored.chunks;
  }

  void check_letters() const {
    std::vector<envelope::CheckJob> jobs;
    jobs.reserve(letters_.size());
    for (const StoredLetter& letter : letters_) {
      jobs.push_back(
          {&letter.delivery.envelope(), &std::get<Cover>(letter.first.mail->content).header});
    }
    envelope::check_integrity(context_.engine, jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (!jobs[i].status) report_damage(context_, *letters_[i].tenant, letters_[i].first.sequence);
    }
  }

  void check_chunks() {
    std::vector<ChunkRun*> runs;
    runs.reserve(runs_.size());
    for (StoredRun& stored : runs_) runs.push_back(&stored.run);
    check_runs(context_.engine, runs);
    for (const auto& [tenant, blob, chunks, run] : runs_) {
      if (!run.first_broken) continue;
      report_damage(context_, *tenant, blob, "chunk " + std::to_string(*run.first_broken));
    }
  }

 private:
  struct StoredLetter {
    TenantRef tenant;
    Posted first;
    v1::Delivery delivery{};  ///< With the capsules of all the copies.
  };
  struct StoredRun {
    TenantRef tenant;
    Blob blob;
    envelope::Chunks chunks;
    ChunkRun run;
  };

  const Context& context_;
  std::deque<StoredLetter> letters_;
  std::deque<StoredRun> runs_;
  uint64_t bytes_ = 0;
};

void Scrub::run(const std::stop_token& stop) {
  const auto rate = static_cast<double>(context_.config.store.scrub_bytes_per_second);
  while (rate > 0 && !stop.stop_requested()) {
    const auto started = std::chrono::steady_clock::now();
    const std::chrono::duration<double> owed(static_cast<double>(step()) / rate);
    const auto pause =
        owed.count() > 0 ? std::chrono::ceil<std::chrono::microseconds>(owed) : kDoze;
    sleep_until(stop, started + pause);
  }
}

uint64_t Scrub::step() {
  start_passes();
  Batch batch(context_);
  for (; !passes_.empty() && batch.bytes() < kBatchBytes; passes_.pop_front()) {
    Pass& pass = passes_.front();
    const TenantRef tenant = tenants_.find(pass.tenant);
    Status read;
    if (tenant) {
      read = pass.after < pass.up_to ? read_mail(tenant, pass, batch)
                                     : read_attachments(tenant, pass, batch);
    }
    if (!read) context_.counters.fault("scrub_failed", read.error().message);
    if (tenant && read && !pass.finished) {
      passes_.push_back(pass);
    } else {
      ended_[pass.tenant] = context_.now();
    }
  }
  batch.check_letters();
  batch.check_chunks();
  return batch.bytes();
}

void Scrub::start_passes() {
  const Time now = context_.now();
  std::erase_if(ended_, [&](const auto& entry) {
    return entry.second && std::chrono::abs(now - *entry.second) >= kRest;
  });
  for (const TenantRef& tenant : tenants_.list_after("")) {
    if (!ended_.try_emplace(tenant->id()).second) continue;
    passes_.push_back({.tenant = tenant->id(), .up_to = tenant->head()});
  }
}

Status Scrub::read_mail(const TenantRef& tenant, Pass& pass, Batch& batch) const {
  const MailQuery query{.after = pass.after,
                        .up_to = pass.up_to,
                        .now = context_.now(),
                        .max_items = SIZE_MAX,
                        .max_bytes = kTurnBytes,
                        .audit = true};
  SMGATE_ASSIGN(const MailPage page, context_.store.mail().read(pass.tenant, query));
  pass.after = page.scanned_to;
  if (page.items.empty()) return {};

  uint64_t bytes = 0;
  const Letter* last = nullptr;
  for (const MailItem& item : page.items) {
    const Letter* letter = item.letter.get();
    if (letter == nullptr) continue;
    if (letter != std::exchange(last, letter)) bytes += letter->cover.size() + letter->body.size();
    bytes += letter->copies[item.copy].part.size();
  }
  batch.count_read(bytes);
  for (const Posted& posted : unseal(context_, *tenant, page.items)) batch.add(tenant, posted);
  return {};
}

Status Scrub::read_attachments(const TenantRef& tenant, Pass& pass, Batch& batch) const {
  const BlobStore& store = context_.store.blobs();
  for (const uint64_t until = batch.bytes() + kTurnBytes; batch.bytes() < until;) {
    SMGATE_ASSIGN(const auto next, store.list(pass.tenant, pass.after_blob, 1));
    pass.finished = next.empty();
    if (pass.finished) break;
    const Blob& blob = next.front();
    if (std::exchange(pass.blob, blob.id) != blob.id) pass.next_chunk = 0;
    const uint32_t first = std::exchange(pass.next_chunk, pass.next_chunk + kTurnChunks);
    if (pass.next_chunk >= chunks_in(blob.stored)) pass.after_blob = blob.id;
    if (first >= chunks_in(blob.stored)) continue;

    batch.count_read(std::min(kTurnChunks * kChunkStride, blob.stored - first * kChunkStride));
    if (auto chunks = read_chunks(store, pass.tenant, blob, first, kTurnChunks, true)) {
      batch.add(tenant, blob, first, *std::move(chunks));
    } else if (!chunks.error().is(reason::kUnknownAttachment)) {
      report_damage(context_, *tenant, blob, chunks.error().message);
      pass.after_blob = blob.id;
    }
  }
  return {};
}

}  // namespace smgate::gateway
