#include "gateway/tuning/live_guard.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

#include "base/reasons.h"

namespace smgate::gateway::tune {
namespace {

/// Nobody suffers from a latency under this, whatever the budget.
constexpr double kHarmlessMs = 20;

bool has_overload(const v1::Sample& sample) {
  return sample.refused_per_second().contains(std::string(reason::kOverloaded.name));
}

}  // namespace

std::string LiveGuard::complaint_about(const v1::Sample& sample) const {
  if (has_overload(sample) && !has_overload(before_)) return "it was refused as OVERLOADED";
  for (const auto& [name, latency] : {std::pair("accept", &v1::Sample::acceptance),
                                      std::pair("deliver", &v1::Sample::delivery)}) {
    const double was = (before_.*latency)().p99_ms();
    const double is = (sample.*latency)().p99_ms();
    const double limit = std::max({kHarmlessMs, budget_ms_, 2 * was});
    if (is > limit) {
      return fmt::format("its p99 time to {} rose to {:.0f} ms, past the limit of {:.0f} ms", name,
                         is, limit);
    }
  }
  return {};
}

Status LiveGuard::check(const v1::Sample& latest) {
  if (std::exchange(last_at_ms_, latest.at_ms()) == latest.at_ms()) return {};
  const std::string complaint = complaint_about(latest);
  // Traffic that has all but stalled leaves seconds with no latency to judge.
  if (complaint.empty() && !latest.has_acceptance() && !latest.has_delivery()) return {};
  if (!std::exchange(last_was_bad_, !complaint.empty()) || complaint.empty()) return {};
  return kLiveTrafficSuffers("Live traffic suffered: " + complaint +
                             ". Try again at a quieter time.");
}

}  // namespace smgate::gateway::tune
