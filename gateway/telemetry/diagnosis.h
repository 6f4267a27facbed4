#pragma once

// From figures to what an administrator should know. docs/monitoring.md gives the rules.

#include "gateway/telemetry/totals.h"

namespace smgate::gateway {

/// Worst first. A certificate's end is zero if there is none.
std::vector<v1::Problem> problems_of(const Vitals& vitals, const Tally::Counts& recent_faults,
                                     Time certificate_ends, Time now);

/// Fails, with the cause, if the gateway cannot accept mail.
Status readiness_of(const Vitals& vitals);

/// `backlog_before` is that at the start of the sample.
v1::Diagnosis diagnose(const Vitals& vitals, const v1::Sample& sample, uint64_t backlog_before);

v1::GpuIdleReason why_gpus_idle(const Vitals& vitals, const v1::Sample& sample);

}  // namespace smgate::gateway
