#pragma once

// Refusals that every service gives.

#include <utility>

#include "base/reasons.h"
#include "gateway/config/config.h"

namespace smgate::gateway {

inline Error overloaded(const std::string& what) {
  return reason::kOverloaded("There are too many " + what + "; wait and retry.",
                             std::chrono::milliseconds(250));
}

inline Status check_item_count(const Config& config, int count) {
  if (std::cmp_less_equal(count, config.limits.max_batch_items)) return {};
  return reason::kTooLarge("The request lists " + std::to_string(count) +
                           " items, and the limit is " +
                           std::to_string(config.limits.max_batch_items) + "; split it.");
}

inline Error shutting_down() {
  return reason::kShuttingDown("The gateway is shutting down; reconnect and retry.",
                               std::chrono::milliseconds(250));
}

}  // namespace smgate::gateway
