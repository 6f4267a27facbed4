#pragma once

#include <stop_token>

#include "gateway/directory/tenant.h"

namespace smgate::gateway {

/// Reads waiting mail and attachments back from the disk and checks their digests, so that damage
/// is found while a backup can still mend it. It reports, and changes nothing. One thread at a time
/// may use it.
class Scrub {
 public:
  /// Enough for a GPU to pay.
  static constexpr uint64_t kBatchBytes = 8 * kMiB;
  /// Between the end of one pass over a tenant and the start of the next.
  static constexpr std::chrono::hours kRest{6};

  Scrub(const Context& context, const Tenants& tenants) : context_(context), tenants_(tenants) {}

  /// Steps at the configured rate until stopped. Returns at once if that rate is zero.
  void run(const std::stop_token& stop);

  /// Checks one batch, which tenants fill by turns. Returns the bytes read, or zero if every tenant
  /// is resting. Blocks.
  uint64_t step();

 private:
  /// How far one pass over a tenant has come: through its mail, and then its attachments.
  struct Pass {
    TenantId tenant{};
    Sequence after = 0;
    Sequence up_to = 0;
    std::optional<BlobId> after_blob{};
    BlobId blob{};  ///< The one that `next_chunk` is in.
    uint32_t next_chunk = 0;
    bool finished = false;
  };
  class Batch;

  void start_passes();
  Status read_mail(const TenantRef& tenant, Pass& pass, Batch& batch) const;
  Status read_attachments(const TenantRef& tenant, Pass& pass, Batch& batch) const;

  const Context& context_;
  const Tenants& tenants_;
  std::deque<Pass> passes_;
  /// When each tenant's last pass ended. Empty for those in `passes_`.
  std::unordered_map<TenantId, std::optional<Time>> ended_;
};

}  // namespace smgate::gateway
