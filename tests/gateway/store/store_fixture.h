#pragma once

#include "base/await.h"
#include "base/byte_io.h"
#include "gateway/store/rocks/rocks_store.h"
#include "tests/gateway/faulty_disk.h"
#include "tests/support/results.h"
#include "tests/support/scratch_dir.h"

namespace smgate::test {
class KvrocksCluster;
}

namespace smgate::gateway {

using test::must;
using Texts = std::vector<std::string>;

/// A store, and short ways to say things to it. Its disk forgets whatever was not synced, so every
/// `reopen` is a power cut.
class StoreFixture {
 public:
  using Opener = Result<std::unique_ptr<Store>> (*)(StoreFixture&);

  /// For a store that is not embedded. It is declared first, so that it ends last.
  std::shared_ptr<test::KvrocksCluster> servers;

 protected:
  static constexpr TenantId kTenant{1};
  static constexpr TenantId kOtherTenant{2};
  static constexpr MailboxId kAnn{10};
  static constexpr MailboxId kBo{11};
  static constexpr MailboxId kCy{12};
  static constexpr Time kNow = from_unix_ms(1'800'000'000'000);

  void reopen(Opener open = open_rocks) {
    store.reset();
    store = must(open(*this));
  }

  static Submission letter(uint64_t id, const Bytes& body, const std::vector<MailboxId>& to,
                           Time expires_at = kNow + std::chrono::hours(1)) {
    Letter made{LetterId::prefix_of(ByteWriter().u64(0).u64(id).view()), kNow, expires_at,
                "cover of " + body.substr(0, 8), body};
    for (const MailboxId mailbox : to) {
      made.copies.push_back({mailbox, "part " + std::to_string(number_of(mailbox))});
    }
    return {std::make_shared<Letter>(made), Fingerprint::prefix_of(body + Bytes(16, ' ')), kNow};
  }

  Result<MailResult> commit(std::vector<Submission> submissions,
                            std::vector<Acknowledgement> acks = {}, TenantId tenant = kTenant) {
    const auto batch = std::make_shared<MailBatch>(
        MailBatch{version, quota, now, std::move(acks), std::move(submissions)});
    return await<Result<MailResult>>(
        [&](const auto& done) { store->mail().commit(tenant, batch, done); });
  }

  Verdict submit(Submission submission, TenantId tenant = kTenant) {
    return must(commit({std::move(submission)}, {}, tenant)).submissions.at(0);
  }

  void acknowledge(Sequence sequence) { must(commit({}, {{sequence}})); }

  void raise_floor(Time floor) {
    must(await<Status>([&](const auto& done) { store->mail().raise_purge_floor(floor, done); }));
  }

  /// Drops the expired mail that the sweep finds, as the relay does, and counts it.
  size_t sweep(Time time) {
    size_t expired = 0;
    for (SweepResult swept{.more = true}; swept.more;) {
      swept = must(await<Result<SweepResult>>(
          [&](const auto& done) { store->mail().sweep(kTenant, time, done); }));
      if (swept.first_expired == 0) continue;
      MailQuery query{{}, swept.first_expired - 1, swept.last_expired, time, SIZE_MAX, SIZE_MAX};
      query.expired = true;
      std::vector<Acknowledgement> acks;
      for (const MailItem& item : must(store->mail().read(kTenant, query)).items) {
        acks.push_back({item.sequence});
      }
      expired += acks.size();
      must(commit({}, acks));
    }
    return expired;
  }

  static BlobId blob_id(uint64_t id) {
    return BlobId::prefix_of(ByteWriter().u64(0).u64(id).view());
  }

  Result<Blob> begin_blob(uint64_t id, uint64_t size, MailboxId uploader = kAnn) {
    const Blob blob{blob_id(id), uploader, size, now + std::chrono::days(1), random_bytes(8)};
    return store->blobs().begin(kTenant, blob, {quota.stored_bytes, max_unfinished}, now);
  }

  void put_blob(uint64_t id, const Bytes& bytes) {
    const Blob blob = must(begin_blob(id, bytes.size()));
    must(store->blobs().append(kTenant, blob, 0, bytes, blob.expires_at));
  }

  /// Or the reason that `reader` cannot have it.
  std::string content(uint64_t id, MailboxId reader) {
    const Result<Blob> blob = store->blobs().find(kTenant, blob_id(id), reader, now);
    if (!blob) return blob.error().reason;
    return must(store->blobs().read(kTenant, *blob, 0, blob->stored, false));
  }

  static Submission naming(const std::vector<uint64_t>& blobs, MailboxId sender,
                           Submission submission) {
    submission.attachments.sender = sender;
    for (const uint64_t id : blobs) submission.attachments.ids.push_back(blob_id(id));
    return submission;
  }

  size_t sweep_blobs(MailboxId gone = {}) {
    const BlobSweep rules{now, now + std::chrono::days(1),
                          [=](MailboxId uploader) { return uploader == gone; }};
    size_t dropped = 0;
    for (SweptBlobs swept{.more = true}; swept.more; dropped += swept.dropped) {
      swept = must(store->blobs().sweep(kTenant, rules));
    }
    return dropped;
  }

  static MailQuery everything(std::optional<std::vector<MailboxId>> mailboxes = {}) {
    return {std::move(mailboxes), 0, UINT64_MAX, kNow, SIZE_MAX, SIZE_MAX};
  }

  Texts bodies(const MailQuery& query, TenantId tenant = kTenant) {
    Texts found;
    for (const MailItem& item : must(store->mail().read(tenant, query)).items) {
      found.push_back(item.letter ? item.letter->body : "(damaged)");
    }
    return found;
  }

  Texts bodies(MailboxId mailbox) { return bodies(everything(std::vector{mailbox})); }

  test::ScratchDir scratch;
  test::FaultyDisk disk;
  std::unique_ptr<Store> store;
  Time now = kNow;
  uint64_t version = 0;
  Quota quota{1 << 30, 100'000};
  uint32_t max_unfinished = 100;

 public:
  static Result<std::unique_ptr<Store>> open_rocks(StoreFixture& fixture) {
    return open_rocks_store({.folder = fixture.scratch.path(), .env = fixture.disk.env()});
  }
};

}  // namespace smgate::gateway
