#include "gateway/telemetry/counters.h"

#include <algorithm>
#include <bit>

#include "gateway/telemetry/log.h"

namespace smgate::gateway {

void StageCounter::waited(std::chrono::nanoseconds time, size_t count) {
  items += count;
  held_microseconds += static_cast<uint64_t>(time.count()) * count / 1000;
}

void StageCounter::worked(std::chrono::nanoseconds time, size_t count) {
  waited(time, count);
  busy_nanoseconds += static_cast<uint64_t>(time.count());
}

void TrafficCounter::count(size_t body_bytes, size_t devices) {
  const size_t size_class = std::min<size_t>(std::bit_width(body_bytes), kSizeClasses - 1);
  ++messages[size_class];
  bytes[size_class] += body_bytes;
  copies += devices;
}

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
  if (on_fault) return on_fault(name, line);
  const uint64_t count = faults.count(name);
  if (!std::has_single_bit(count)) return;
  log::warning(std::string(line) + " (" + std::string(name) + ", " + std::to_string(count) +
               " so far)");
}

}  // namespace smgate::gateway
