#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "gateway/telemetry/counters.h"

namespace smgate::v1 {
class GetHistoryRequest;
class GetHistoryResponse;
class GetStatusRequest;
class GetStatusResponse;
class Sample;
class TrafficMix;
}  // namespace smgate::v1

namespace smgate::gateway {

class History;
struct Vitals;

/// Keeps the last hour's figures, and says from them how the gateway is. Thread-safe; no call
/// waits for the store.
class Monitor {
 public:
  /// Reads what the counters do not hold.
  using Probe = std::function<Vitals()>;

  Monitor(const Counters& counters, Probe probe);
  ~Monitor();

  /// Call it at least once a second, from one thread.
  void sample(Instant now = instant_now());

  Result<v1::GetStatusResponse> get_status(const v1::GetStatusRequest& request) const;
  Result<v1::GetHistoryResponse> get_history(const v1::GetHistoryRequest& request) const;

  /// The last `span`, or as much of it as has been sampled, as one interval.
  v1::Sample recent(std::chrono::seconds span) const;
  /// Of the last hour.
  v1::TrafficMix traffic_mix() const;

  /// Fails, with the cause, while the gateway cannot accept mail.
  Status readiness() const;
  /// In Prometheus' text format, version 0.0.4.
  std::string prometheus() const;

 private:
  const Counters& counters_;
  const Probe probe_;
  const Time started_ = system_time();

  mutable std::mutex mutex_;  ///< Guards what `history_` points to.
  const std::unique_ptr<History> history_;
};

}  // namespace smgate::gateway
