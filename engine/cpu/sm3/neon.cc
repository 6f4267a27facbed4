#include "engine/cpu/sm3/kernels.h"

namespace smgate::engine::cpu::sm3 {

constexpr Core kNeonCore = make_core<U32x4>("neon", /*min_lanes=*/3);

}  // namespace smgate::engine::cpu::sm3
