#pragma once

#include <string>

#include "gateway/telemetry/counters.h"
#include "gateway/telemetry/vitals.h"

namespace smgate::gateway {

/// In Prometheus' text format. Every label's values come from a fixed set, or from the hardware and
/// the configuration: none names a tenant or a user.
std::string expose(const Counters& counters, const Vitals& vitals);

}  // namespace smgate::gateway
