#pragma once

#include "gateway/store/kvrocks/options.h"

namespace smgate::gateway::kvrocks {

/// Checks the settings that "accepted" rests on: the primary's, and those of each replica and
/// Sentinel that answers. Fails with BAD_CONFIG, and names every one that is wrong, or with
/// STORE_FAILED if the primary does not answer. Otherwise returns what an operator should know.
Result<std::vector<std::string>> check_settings(const GroupOptions& options,
                                                const Endpoint& primary,
                                                std::span<const Endpoint> replicas);

}  // namespace smgate::gateway::kvrocks
