#pragma once

#include "gateway/directory/access.h"

namespace smgate::gateway {

/// The mailboxes that a reading stream is for.
class Coverage {
 public:
  /// Those named, which the caller must cover. If none is: all that it covers, now or later.
  static Result<Coverage> of(const Config& config, const Caller& caller,
                             const google::protobuf::RepeatedPtrField<v1::Address>& named);

  /// Sorted. Empty if it is for all that a backend's token covers.
  const std::vector<MailboxId>& fixed() const { return fixed_; }
  /// As the directory now stands. Absent if it is for the whole tenant.
  std::optional<std::vector<MailboxId>> mailboxes(const Caller& caller) const;

 private:
  std::vector<MailboxId> fixed_;
};

}  // namespace smgate::gateway
