#pragma once

#include "base/result.h"
#include "smgate/v1/monitor.pb.h"

namespace smgate::gateway::tune {

inline constexpr Reason kLiveTrafficSuffers{Code::kAborted, "LIVE_TRAFFIC_SUFFERS"};

/// Tells when the tenants' traffic is suffering from an auto-tune. For one thread.
class LiveGuard {
 public:
  /// `before` is how that traffic fared just before.
  LiveGuard(v1::Sample before, double budget_ms)
      : before_(std::move(before)), budget_ms_(budget_ms) {}

  /// Takes the latest second, as often as you like. Fails once two seconds with traffic in a row
  /// have been bad, since one alone may be a slow sync that would have happened anyway.
  Status check(const v1::Sample& latest);

 private:
  std::string complaint_about(const v1::Sample& sample) const;

  const v1::Sample before_;
  const double budget_ms_;
  int64_t last_at_ms_ = before_.at_ms();
  bool last_was_bad_ = false;
};

}  // namespace smgate::gateway::tune
