#pragma once

#include "gateway/relay/admission.h"

namespace smgate::gateway {

/// Holds an applicant against the directory as it now stands, which needs the tenant's
/// turn. If its capsules cover exactly the right devices, this gives its letter a copy for each and
/// returns them in the same order. Otherwise it returns none, and the applicant is refused.
std::vector<DeviceRef> route(const Directory& directory, Applicant& applicant);

}  // namespace smgate::gateway
