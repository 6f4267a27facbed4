#pragma once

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

  /// Room left for the store to grow in.
  virtual uint64_t free_bytes() const = 0;
};

}  // namespace smgate::gateway
