#include "gateway/telemetry/counters.h"

#include <bit>

#include "gateway/telemetry/log.h"

namespace smgate::gateway {

uint64_t Tally::count(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  auto found = counts_.find(name);
  if (found == counts_.end()) found = counts_.emplace(name, 0).first;
  return ++found->second;
}

Tally::Counts Tally::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

void Counters::refuse(std::string_view reason) {
  refused.count(reason);
  if (log::enabled(log::Level::kDebug)) log::debug("Refused a submission: " + std::string(reason));
}

void Counters::fault(std::string_view name, std::string_view line) {
  const uint64_t count = faults.count(name);
  if (!std::has_single_bit(count)) return;
  log::warning(std::string(line) + " (" + std::string(name) + ", " + std::to_string(count) +
               " so far)");
}

}  // namespace smgate::gateway
