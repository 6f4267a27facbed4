#pragma once

// The two passes of a migration over one tenant.

#include "gateway/store/kvrocks/groups.h"
#include "gateway/store/kvrocks/migration.h"
#include "gateway/store/rocks/export.h"

namespace smgate::gateway::kvrocks {

inline constexpr size_t kItemsPerStep = 1024;
inline constexpr size_t kBytesPerStep = 4 * kMiB;

struct Transfer {
  const rocks::Export& source;
  Groups& target;
  TenantId tenant;
  std::function<Status(uint64_t bytes)> on_step;
};

/// Stores what earlier runs have not.
Status copy_tenant(const Transfer& transfer);

/// Reads the tenant back through the calls that a gateway uses, and adds it to the report. Fails
/// with CANNOT_MIGRATE if anything differs.
Status compare_tenant(const Transfer& transfer, Migration& report);

}  // namespace smgate::gateway::kvrocks
