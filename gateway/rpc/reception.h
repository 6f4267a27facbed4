#pragma once

#include "gateway/batcher/throttle.h"
#include "gateway/rpc/doorman.h"
#include "gateway/rpc/stream_reactor.h"
#include "gateway/services.h"

namespace smgate::gateway {

/// Decides on a call to the tenants' listener from its headers alone. Thread-safe.
class Reception {
 public:
  Reception(const Services& core, Doorman& doorman, const CallTicket& calls)
      : core_(core), doorman_(doorman), calls_(calls) {}

  const Services& core() const { return core_; }
  Terms terms(size_t max_bytes = SIZE_MAX) const {
    return {calls_, std::min<size_t>(max_bytes, core_.context.config.limits.request_bytes())};
  }

  /// With no scope, any device or backend may call.
  Result<Caller> caller_of(const Call& call, std::optional<v1::Scope> scope) const {
    SMGATE_ASSIGN(Caller caller, core_.access.authenticate(token_of(call)));
    doorman_.recognise(peer_of(call.peer()));
    if (scope) SMGATE_TRY(caller.require(*scope));
    return caller;
  }

  RawReactor* open_login(Call* call) {
    const std::string peer = peer_of(call->peer());
    Terms terms{calls_, LoginDesk::kMaxStepBytes, [this, peer] { doorman_.recognise(peer); }};
    return StreamReactor<v1::LoginRequest, v1::LoginResponse>::serve(
        call, std::move(terms), [&](auto outlet) -> Result<InletPtr<v1::LoginRequest>> {
          SMGATE_TRY(charge_login(std::string_view(peer).substr(0, peer.rfind(':'))));
          return core_.logins.open(std::move(outlet));
        });
  }

 private:
  /// With the throttle's own second, an address may run 15 seconds ahead of its rate.
  static constexpr auto kLoginCredit = std::chrono::seconds(14);

  Status charge_login(std::string_view host) {
    const Context& context = core_.context;
    Throttle& throttle = logins_[std::hash<std::string_view>()(host) % logins_.size()];
    const std::chrono::milliseconds delay = throttle.charge(
        {.items = context.config.limits.logins_per_second}, context.now(), 1, 0, kLoginCredit);
    if (delay <= kLoginCredit) return {};
    context.counters.fault("logins_throttled", "An address is over limits.logins_per_second");
    return reason::kRateLimited("There are too many logins from this address; wait and retry.",
                                std::max(delay - kLoginCredit, std::chrono::milliseconds(250)));
  }

  Services core_;
  Doorman& doorman_;
  const CallTicket& calls_;
  std::array<Throttle, 4096> logins_;  ///< Addresses share them, so that none costs memory.
};

}  // namespace smgate::gateway
