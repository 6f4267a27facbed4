#pragma once

#include <stop_token>

#include "gateway/store/blob_store.h"
#include "gateway/store/mail_store.h"
#include "gateway/store/record_store.h"

namespace smgate::gateway {

inline constexpr Reason kStoreTooNew{Code::kFailedPrecondition, "STORE_TOO_NEW"};

/// An open store of any engine. Destroying it finishes the changes that it has been given.
class Store {
 public:
  virtual ~Store() = default;

  virtual MailStore& mail() = 0;
  virtual RecordStore& records() = 0;
  virtual BlobStore& blobs() = 0;

  /// Gives the space of what has been deleted back to the disk, where that is worth its cost. Call
  /// it about twice a minute, from one thread. Blocks.
  virtual Status reclaim(const std::stop_token& stop) = 0;

  /// Removes a tenant's records, mail and blobs, and refuses its later changes. Its mail may stay
  /// in the files until `reclaim`; the rest, and the earlier values of its record in the
  /// deployment, do not. After a crash, call it again. Blocks.
  virtual Status erase(TenantId tenant) = 0;

  /// Lets a commit wait so long for others to share its sync. False if this store cannot.
  virtual bool set_commit_window(std::chrono::microseconds /*window*/) { return false; }

  /// Room left for the store to grow in.
  virtual uint64_t free_bytes() const = 0;
};

}  // namespace smgate::gateway
