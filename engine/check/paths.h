#pragma once

#include <vector>

#include "engine/engine.h"

namespace smgate::engine::check {

/// An engine for each mix of kernels that this CPU, or one with fewer features, would get. The
/// portable one is first.
Result<std::vector<Engine>> every_path();

}  // namespace smgate::engine::check
