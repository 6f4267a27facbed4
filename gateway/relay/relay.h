#pragma once

#include "gateway/relay/receipts.h"
#include "gateway/relay/workshop.h"
#include "gateway/stream.h"

namespace smgate::gateway {

struct Bulletin;
class Mailroom;

/// Carries mail for all tenants, under the delivery contract of docs/api.md. Thread-safe. The
/// threads must stop, and the store must close, before it is destroyed.
class Relay {
 public:
  Relay(const Context& context, WorkerPool& workers, SideLane& side_lane, BlockingPool& readers);
  ~Relay();

  /// The caller's scope has been checked; which users it covers is checked here.
  InletPtr<v1::SubmitRequest> submit(Caller caller, OutletPtr<v1::SubmitResponse> outlet);
  InletPtr<v1::SubscribeRequest> subscribe(Caller caller, OutletPtr<v1::SubscribeResponse> outlet);
  InletPtr<v1::WatchDirectoryRequest> watch_directory(Caller caller,
                                                      OutletPtr<v1::WatchDirectoryResponse> outlet);
  InletPtr<v1::WatchMailRequest> watch_mail(Caller caller, OutletPtr<v1::WatchMailResponse> outlet);
  v1::Limits limits(const Tenant& tenant) const;

  /// Removes deliveries as if they had been acknowledged. Blocks.
  Status settle(const TenantRef& tenant, std::vector<Settlement> settlements);

  /// What other gateways have done in a shared store, which the tenant's directory has reached.
  void hear(TenantId tenant, Bulletin bulletin);
  void hear(TenantId tenant, const Mark& mark);

  /// Ends the streams whose tokens have expired, lets on those that were waiting for their
  /// tenants' rates, and looks at the free space. Call it at least once a second.
  void watch();
  /// Refuses new streams, and ends the open ones once they have answered what they had taken.
  void drain();

 private:
  Mailroom& mailroom_of(const TenantRef& tenant);
  void tell_mailroom(TenantId tenant, std::function<void(Mailroom&)> action);
  void close_abandoned_mailrooms();
  void tell_mailrooms(void (Mailroom::*action)());

  Workshop workshop_;
  std::mutex mutex_;  ///< Guards the map. A mailroom lasts until it is abandoned.
  std::unordered_map<TenantId, std::unique_ptr<Mailroom>> mailrooms_;
};

}  // namespace smgate::gateway
