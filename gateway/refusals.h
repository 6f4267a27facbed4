#pragma once

// Refusals that every service gives.

#include "base/reasons.h"

namespace smgate::gateway {

inline Error overloaded(const std::string& what) {
  return reason::kOverloaded("There are too many " + what + "; wait and retry.",
                             std::chrono::milliseconds(250));
}

inline Error shutting_down() {
  return reason::kShuttingDown("The gateway is shutting down; reconnect and retry.",
                               std::chrono::milliseconds(250));
}

}  // namespace smgate::gateway
