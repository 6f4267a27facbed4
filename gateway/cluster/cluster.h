#pragma once

#include <thread>

#include "gateway/batcher/blocking_pool.h"
#include "gateway/cluster/roster.h"
#include "gateway/relay/relay.h"

namespace smgate::gateway {

/// Keeps this gateway in step with the others on a shared store, and does nothing on one that is
/// embedded. Thread-safe.
///
/// Their news makes that prompt, and may be lost. The **pulse** makes it sure: every second it asks
/// each group how far its tenants have come. A tenant that no pulse has vouched for lately is not
/// served.
class Cluster {
 public:
  Cluster(const Context& context, Vault& deployment, Identity& identity, Tenants& tenants,
          Relay& relay);
  ~Cluster() { stop(); }

  /// Call it once the tenants have been loaded.
  void start();
  /// Call it before the pools stop.
  void stop();

  /// Tells the others of this gateway now, rather than at the next pulse.
  void introduce() const;
  const Roster& roster() const { return roster_; }

 private:
  void beat(const std::stop_token& stop, const std::string& group);
  Status pulse(const std::string& group);
  void hear_of_deployment(ByteView sealed);
  void hear_of(const TenantRef& tenant, ByteView sealed);

  const Context& context_;
  Peers* const peers_;
  Vault& deployment_;
  Tenants& tenants_;
  Relay& relay_;
  Roster roster_;

  std::optional<BlockingPool> listeners_;
  std::vector<std::jthread> pulses_;  ///< One a group, so that one that is down holds up no other.
};

}  // namespace smgate::gateway
