#pragma once

#include "gateway/directory/tenant.h"

namespace smgate::gateway {

/// Forgets the message ids that have left the replay window, and drops expired mail. Blocks.
///
/// `elapsed` is the time since the last call by a clock that cannot be set. What is forgotten moves
/// on by at most ten times that, so a wall clock that jumps ahead for a while deletes nothing in
/// bulk, and a gateway that has been off still catches up.
void enforce_retention(const Context& context, const Tenants& tenants,
                       std::chrono::milliseconds elapsed);

}  // namespace smgate::gateway
