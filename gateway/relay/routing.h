#pragma once

#include "gateway/relay/admission.h"

namespace smgate::gateway {

/// Holds an admitted applicant against the directory as it now stands, which needs the tenant's
/// turn. If its capsules cover exactly the right devices, this gives its letter a copy for each and
/// returns them in the same order. Otherwise it refuses the applicant and returns none.
std::vector<DeviceRef> route(const Directory& directory, Applicant& applicant);

}  // namespace smgate::gateway
