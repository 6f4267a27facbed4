#include "engine/cpu/sm3/kernels.h"

namespace smgate::engine::cpu::sm3 {

constexpr Core kSseCore = make_core<U32x4>("sse", /*min_lanes=*/3);

}  // namespace smgate::engine::cpu::sm3
