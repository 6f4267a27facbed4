#pragma once

#include "gateway/config/config.h"
#include "gateway/store/rocks/backup.h"
#include "gateway/store/sealer.h"

namespace smgate::gateway {

struct Damage {
  /// "file", "index", "record", "mail" or "attachment"; or "store" if the rest could not be
  /// checked.
  std::string kind;
  std::string what;
};

struct Verification {
  size_t tenants = 0;
  uint64_t bytes = 0;  ///< Of mail and attachments.
  std::vector<Damage> damage;
};

/// Checks every table's checksums, that every record opens under its key, and the digests of all
/// waiting mail and all attachments, expired or not. Nobody may be writing the store, and this does
/// not. Blocks.
Verification verify_store(const Config& config, const engine::Engine& engine, RocksOptions store,
                          const DataKey& key, const OnProgress& progress);

}  // namespace smgate::gateway
