#pragma once

#include <memory>

#include "gateway/admin/method_table.h"
#include "gateway/cluster/cluster.h"
#include "gateway/relay/retention.h"
#include "gateway/scrub/scrub.h"
#include "gateway/services.h"
#include "gateway/telemetry/monitor.h"

namespace smgate::gateway {

class Tuning;

/// The whole gateway but its transports and its timer, wired together.
class Core {
 public:
  /// `key` is the deployment's, which the master key wraps.
  static Result<std::unique_ptr<Core>> open(Config config, const engine::Engine& engine,
                                            std::unique_ptr<Store> store, const DataKey& key,
                                            Clock clock = system_time);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  /// Every call must have ended. Work that they left behind is finished or dropped.
  ~Core();

  Services services();
  Identity& identity() { return identity_; }
  /// Rows may be added until the admin address listens.
  MethodTable& methods() { return methods_; }
  /// For start-up only, before any call can create a tenant.
  Vault& deployment_vault() { return deployment_; }

  /// Ends logins and streams that have run out of time, and samples the figures. Call it at least
  /// once a second.
  void watch();
  Cluster& cluster() { return cluster_; }
  Retention& retention() { return retention_; }
  Scrub& scrub() { return scrub_; }
  Monitor& monitor() { return monitor_; }
  Tuning& tuning() { return *tuning_; }

  /// Refuses new streams and winds the open ones down.
  void drain();

 private:
  Core(Config config, const engine::Engine& engine, std::unique_ptr<Store> store,
       const DataKey& key, Clock clock);
  Status load();
  Vitals vitals() const;

  const Config config_;
  const engine::Engine engine_;
  std::unique_ptr<Store> store_;
  Counters counters_;
  const Context context_;

  WorkerPool workers_;
  SideLane side_lane_{workers_};
  BlockingPool readers_;
  BlockingPool clerks_;
  BlockingPool backroom_;
  BlockingPool porters_;

  MethodTable methods_;
  Vault deployment_;
  Identity identity_;
  Tenants tenants_;
  const Access access_;
  const Registrar registrar_;
  const Administration administration_;
  CryptoDesk crypto_;
  LoginDesk logins_;
  Relay relay_;
  Attachments attachments_;
  Scrub scrub_;
  Retention retention_;
  Cluster cluster_;
  std::atomic<bool> draining_ = false;
  Monitor monitor_;
  std::unique_ptr<Tuning> tuning_;
};

}  // namespace smgate::gateway
