#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/reasons.h"
#include "gateway/store/mail_store.h"

namespace smgate::gateway {

/// An attachment as it is stored: a string of bytes that grows to a size fixed beforehand. The
/// store does not look inside it or its cover, and both are encrypted before they reach it.
struct Blob {
  BlobId id{};
  MailboxId uploader{};
  uint64_t size = 0;
  Time expires_at{};
  Bytes cover;

  // Set by the store.
  uint64_t serial = 0;  ///< Tells it from any other that has had its id.
  uint64_t stored = 0;  ///< How many of its first bytes are on disk.
  bool named = false;   ///< By a letter, whose expiry has then replaced its own.

  bool whole() const { return stored == size; }
};

struct BlobQuota {
  uint64_t stored_bytes = 0;  ///< For all its mail and blobs, and half of it for unnamed blobs.
  uint32_t unfinished = 0;    ///< For one uploader.
};

struct BlobSweep {
  Time now{};             ///< Blobs that have expired by then are dropped.
  Time released_until{};  ///< One that archives have ceased to hold is kept at least until then.
  /// Whether an uploader is gone for good, so that what no letter names may go. It must not block.
  std::function<bool(MailboxId)> is_gone;
};

struct SweptBlobs {
  size_t dropped = 0;
  /// It stopped early, so as not to hold up commits. The next goes on from there.
  bool more = false;
};

/// Every tenant's attachments. Thread-safe; every call blocks.
///
/// The mail commit that stores a letter also lets its mailboxes read the blobs that it names, and
/// keeps those until it expires. While an archive's copy of it waits, they are *held*, and do not
/// expire. A blob that has expired is unknown to all but `begin` and `list`, swept or not.
class BlobStore {
 public:
  /// What a blob and each of its readers count against the quota beyond its size, so that the
  /// quota bounds the store's bookkeeping too.
  static constexpr uint64_t kBytesPerBlob = 4096;
  static constexpr uint64_t kBytesPerReader = 32;

  virtual ~BlobStore() = default;

  /// Reserves room for the whole of a new blob. If its uploader has begun it before, returns it as
  /// it stands, with the new expiry if the old has passed. Fails with ID_REUSED or QUOTA_EXCEEDED.
  virtual Result<Blob> begin(TenantId tenant, const Blob& blob, const BlobQuota& quota,
                             Time now) = 0;

  /// Fails with UNKNOWN_ATTACHMENT, also if `reader` neither uploaded it nor was let read it.
  virtual Result<Blob> find(TenantId tenant, const BlobId& id, MailboxId reader,
                            Time now) const = 0;

  /// Stores bytes that lie within a blob's size, and returns `stored` once they are on disk. New
  /// bytes keep it until `expires_at`. Fails with BAD_CHUNK if they would leave a gap, or differ
  /// from those that are there.
  virtual Result<uint64_t> append(TenantId tenant, const Blob& blob, uint64_t offset,
                                  ByteView bytes, Time expires_at) = 0;

  /// Bytes that lie within `blob.stored`. With `audit` they come from the disk, not from a cache.
  virtual Result<Bytes> read(TenantId tenant, const Blob& blob, uint64_t offset, size_t size,
                             bool audit) const = 0;

  /// Up to `count` blobs, in order of id.
  virtual Result<std::vector<Blob>> list(TenantId tenant, const std::optional<BlobId>& after,
                                         size_t count) const = 0;

  /// Drops blobs, and frees their space at once.
  virtual Result<SweptBlobs> sweep(TenantId tenant, const BlobSweep& rules) = 0;
};

inline Error unknown_attachment() {
  return reason::kUnknownAttachment(
      "There is no such attachment for this device: it was never uploaded, has expired, or was "
      "not sent to it.");
}

}  // namespace smgate::gateway
