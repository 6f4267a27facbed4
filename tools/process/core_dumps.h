#pragma once

namespace smgate::tools {

/// Keeps this process's memory, and so its keys, out of core dumps and away from its user's other
/// processes, unless SMGATE_CORE_DUMPS is 1. Call it before there are threads.
void forbid_core_dumps();

}  // namespace smgate::tools
