#pragma once

#include <unordered_map>

#include "gateway/store/errors.h"
#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {

/// The versions of tenants' records, which every commit checks and few change. For the commit
/// thread.
class Versions {
 public:
  explicit Versions(const Database& database) : database_(database) {}

  /// DIRECTORY_CHANGED unless the tenant's records are at `expected`.
  Status check(TenantId tenant, uint64_t expected) {
    auto known = known_.find(tenant);
    if (known == known_.end()) {
      SMGATE_ASSIGN(const uint64_t stored, database_.number(key::version(tenant)));
      known = known_.emplace(tenant, stored).first;
    }
    return known->second == expected ? Status() : directory_changed();
  }

  /// Checks, and adds the next version to the batch.
  Status advance(TenantId tenant, uint64_t expected, rocksdb::WriteBatch& batch) {
    SMGATE_TRY(check(tenant, expected));
    batch.Put(database_.meta(), key::version(tenant), encode_number(expected + 1));
    forget(tenant);  // The write may fail.
    return {};
  }

  void forget(TenantId tenant) { known_.erase(tenant); }

 private:
  const Database& database_;
  std::unordered_map<TenantId, uint64_t> known_;
};

}  // namespace smgate::gateway::rocks
