#pragma once

namespace smgate::gateway {

/// The live settings and the auto-tune.
class Tuning {};

}  // namespace smgate::gateway
