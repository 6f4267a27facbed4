#pragma once

// Made-up tenants, devices and messages in the shape of a traffic mix.

#include "gateway/services.h"
#include "gateway/tuning/bench.h"

namespace smgate::gateway::tune {

/// BAD_REQUEST, with the cause, for a mix that cannot be made. What it leaves unset is allowed.
Status check_mix(const v1::TrafficMix& mix, uint64_t max_body_bytes);

/// With defaults for what is unset, within what can be made, and with shares that add up to 1.
v1::TrafficMix completed(v1::TrafficMix mix, uint64_t max_body_bytes);

/// About what one message of a completed mix takes in memory.
double mean_footprint(const v1::TrafficMix& mix);

struct ScratchMessage {
  v1::Submission submission;
  size_t wire_bytes = 0;
  size_t body_bytes = 0;
  size_t devices = 0;
};

struct ScratchTenant {
  Caller backend;
  std::vector<ScratchMessage> messages;
};

/// Creates up to `tenants` in a scratch gateway, and seals at least one message for each, within a
/// bound on memory. Sealing costs more than relaying, so these are to be sent over and over.
///
/// The mix's share of recipients is in gateway custody, and the same share of senders too, whose
/// messages are drafts.
Result<std::vector<ScratchTenant>> make_scratch_mail(const Services& services,
                                                     const v1::TrafficMix& mix, size_t tenants,
                                                     const Permit& permit);

}  // namespace smgate::gateway::tune
