#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/result.h"
#include "gateway/store/ids.h"
#include "gateway/store/peers.h"

namespace smgate::gateway {

/// A keyed hash of a sender and its message id.
using LetterId = FixedBytes<16, struct LetterIdTag>;
/// A keyed hash of a message's content.
using Fingerprint = FixedBytes<16, struct FingerprintTag>;
/// A keyed hash of an attachment's id.
using BlobId = FixedBytes<16, struct BlobIdTag>;

/// What one mailbox has of a letter that the others do not.
struct Copy {
  MailboxId mailbox{};
  Bytes part;
  bool archive = false;  ///< It never expires, and the letter is not stored without it.
};

/// A message or a notice as it is stored: once, however many mailboxes it is in. The store does
/// not look inside the bytes, and they are all encrypted before they reach it.
struct Letter {
  LetterId id{};
  Time accepted_at{};
  Time expires_at{};
  Bytes cover;
  Bytes body;
  std::vector<Copy> copies;  ///< At most one for each mailbox.
};

/// The blobs that a letter names. Each must be whole, and be one that the sender may read.
struct Enclosures {
  MailboxId sender{};
  std::vector<BlobId> ids;
};

struct Submission {
  /// With no copies, this only asks whether the id is known.
  std::shared_ptr<const Letter> letter;
  Fingerprint fingerprint{};
  Time sent_at{};
  Enclosures attachments{};
};

struct Acknowledgement {
  Sequence sequence = 0;
  /// A notice with one copy, or null. It is stored only if this removes the delivery.
  std::shared_ptr<const Letter> receipt;
};

struct Quota {
  uint64_t stored_bytes = 0;   ///< For all the mail and blobs. Notices are let in beyond it.
  uint32_t mailbox_depth = 0;  ///< For messages, and as much again for notices.
};

struct MailBatch {
  uint64_t directory_version = 0;  ///< The one under which the copies were addressed.
  Quota quota;
  Time now{};
  std::vector<Acknowledgement> acknowledgements;
  std::vector<Submission> submissions;
};

/// What became of one submission or receipt.
struct Verdict {
  enum Kind : uint8_t {
    kNotStored,  ///< There was nothing to store.
    kStored,
    kDuplicate,  ///< `accepted_at` and `skipped` are those of the first time.
    kConflict,   ///< The id is known, with another fingerprint.
    kTooOld,     ///< Sent before the purge floor, so it could be a forgotten duplicate.
    kAllFull,    ///< Archives aside.
    kArchiveFull,
    kOverQuota,
    kUnknownBlob,
    kUnfinishedBlob,
  };

  Kind kind = kNotStored;
  Time accepted_at{};
  std::vector<MailboxId> skipped;  ///< Full mailboxes, in the order of the copies.
  Sequence first_sequence = 0;     ///< The copies that were not skipped follow on from here.
};

/// In the order of the batch's two lists. Receipts are numbered before submissions.
struct MailResult {
  std::vector<Verdict> receipts;
  std::vector<Verdict> submissions;

  /// Only a shared store sets these: the tenant's marks just before the commit, and just after.
  Mark before{};
  Mark after{};
};

struct MailQuery {
  std::optional<std::vector<MailboxId>> mailboxes;  ///< All of them if absent.
  Sequence after = 0;
  Sequence up_to = 0;  ///< Inclusive.
  Time now{};          ///< Mail that has expired by then is left out.
  size_t max_items = 0;
  size_t max_bytes = 0;  ///< The item that reaches it is the last.
  Shards shards = Shards().set();
  bool expired = false;  ///< Turns `now` around: only mail that has expired by then.
  /// For a scrub: it fills no cache, and takes all of a letter's copies for the bytes of one.
  bool audit = false;
};

/// How many messages are waiting in a mailbox, notices aside.
struct Depth {
  MailboxId mailbox{};
  uint32_t messages = 0;
};

struct MailItem {
  Sequence sequence = 0;
  MailboxId mailbox{};
  std::shared_ptr<const Letter> letter;  ///< Null if damaged. It may lack other mailboxes' copies.
  size_t copy = 0;
};

struct MailPage {
  std::vector<MailItem> items;  ///< In order of sequence.
  Sequence scanned_to = 0;      ///< `up_to` if nothing is left, else the next query's `after`.
};

struct SweepResult {
  /// The least and the greatest sequence of the expired mail that it came across, or zero.
  Sequence first_expired = 0;
  Sequence last_expired = 0;
  /// It stopped early, so as not to hold up commits. The next goes on from there.
  bool more = false;
};

/// Every tenant's mailboxes. Thread-safe. A tenant's changes take effect in the order of the calls,
/// and completions run on a thread of the store, which they must not block.
class MailStore {
 public:
  virtual ~MailStore() = default;

  /// Names this history of the store. Sequences are unique within it.
  virtual uint64_t epoch() const = 0;

  /// No delivery that has been committed has a greater sequence. In a shared store, none that
  /// this gateway has committed or had confirmed. Does not block.
  virtual Sequence head(TenantId tenant) const = 0;

  /// Applies the whole batch or none of it, and calls `done` once that is on disk. Fails with
  /// DIRECTORY_CHANGED if the version is stale, or with OUTCOME_UNKNOWN.
  virtual void commit(TenantId tenant, std::shared_ptr<const MailBatch> batch,
                      Completion<MailResult> done) = 0;

  /// Unacknowledged mail. It is for the caller to keep `up_to` within what is confirmed. Blocks.
  virtual Result<MailPage> read(TenantId tenant, const MailQuery& query) const = 0;

  /// Of the mailboxes given, or of all, those that are not empty. Blocks.
  virtual Result<std::vector<Depth>> depths(
      TenantId tenant, const std::optional<std::vector<MailboxId>>& mailboxes) const = 0;

  /// What the tenant's mail counts for against its quota. In a shared store it may be a second old.
  virtual uint64_t stored_bytes(TenantId tenant) const = 0;

  /// Frees the space around old, unacknowledged mail, and looks for mail that has expired by `now`.
  /// That stays until it is acknowledged, so that its sender can be told in the same commit.
  virtual void sweep(TenantId tenant, Time now, Completion<SweepResult> done) = 0;

  /// Ids of messages sent before this may have been forgotten. It is stored, and only rises, but
  /// never further than it takes to pass every stored id: a wrong clock cannot strand it in the
  /// future.
  virtual Time purge_floor() const = 0;
  virtual void raise_purge_floor(Time floor, Completion<void> done) = 0;
};

}  // namespace smgate::gateway
