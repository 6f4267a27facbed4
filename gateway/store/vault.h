#pragma once

#include <atomic>

#include "gateway/store/record_store.h"
#include "gateway/store/sealer.h"

namespace smgate::gateway {

/// One tenant's records, sealed on their way to the store and opened on their way back. Callers
/// take turns to write; the rest is thread-safe.
class Vault {
 public:
  Vault(engine::Engine engine, RecordStore& store, TenantId tenant, const DataKey& key);

  /// Learns the version. Call it before loading, and before anything else.
  Status open();

  /// Fails with DAMAGED if a record does not open under the key.
  Status load(RecordKind kind, const RecordStore::Visitor& visit) const;

  /// Blocks until the changes are on disk, and wipes their plaintext.
  Status write_all(std::vector<RecordChange> changes);
  Status write(RecordChange change);

  /// Refuses every later write. It takes a turn, as a write does.
  void close() { closed_ = true; }
  bool is_closed() const { return closed_; }

  uint64_t version() const { return version_; }
  const Sealer& sealer() const { return sealer_; }

 private:
  engine::Engine engine_;
  RecordStore& store_;
  TenantId tenant_;
  Sealer sealer_;
  std::atomic<uint64_t> version_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace smgate::gateway
