#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "gateway/store/ids.h"

namespace smgate::gateway {

/// How far a tenant has come. Each number starts at zero and only rises.
struct Mark {
  uint64_t version = 0;  ///< Of its records.
  Sequence head = 0;     ///< The last sequence used.
  uint64_t commits = 0;  ///< How many calls of `MailStore::commit` have changed anything.
  bool erased = false;
};

/// What a store that several gateways write at once has beyond one that is embedded. Thread-safe.
///
/// In such a store "on disk" means **confirmed**: synced on the primary, and held by as many
/// replicas as are required, so that no failover can undo it. A write succeeds only once it, and
/// all that its answer rests on, is confirmed. Every call that blocks gives up within seconds.
class Peers {
 public:
  /// Runs on a thread of the store, which it must not block.
  using Listener = std::function<void(TenantId tenant, Bytes message)>;

  virtual ~Peers() = default;

  /// The marks of tenants that are all in one group, in the order given. It reads them and then
  /// has the replicas confirm a later write. So success shows both that no failover can undo them,
  /// and that they came from the true primary, not from one that has been replaced. Blocks.
  virtual Result<std::vector<Mark>> confirm(std::span<const TenantId> tenants) = 0;

  /// Sends a message to every gateway, perhaps this one too. One gateway's messages about a tenant
  /// keep their order, but any may be lost. Does not block.
  virtual void broadcast(TenantId tenant, Bytes message) = 0;
  /// Replaces the listener, perhaps with null. The old one is not called once this has returned.
  virtual void listen(Listener listener) = 0;

  /// Puts a new tenant in a group for good, before anything else is done with it. An empty name
  /// leaves the choice to the store, and an unknown one is BAD_REQUEST. Blocks.
  virtual Status place(TenantId tenant, std::string_view group) = 0;
  /// Blocks only at the first call for a tenant.
  virtual Result<std::string> group_of(TenantId tenant) const = 0;
};

}  // namespace smgate::gateway
