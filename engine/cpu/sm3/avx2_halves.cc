// For CPUs that run a 256-bit vector as two halves.

#include "engine/cpu/sm3/kernels.h"

namespace smgate::engine::cpu::sm3 {

constexpr Core kAvx2HalvesCore = make_core<U32x8>("avx2 in halves", /*min_lanes=*/4);

}  // namespace smgate::engine::cpu::sm3
