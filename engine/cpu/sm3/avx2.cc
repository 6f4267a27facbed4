#include "engine/cpu/sm3/kernels.h"

namespace smgate::engine::cpu::sm3 {

constexpr Core kAvx2Core = make_core<U32x8>("avx2", /*min_lanes=*/3);

}  // namespace smgate::engine::cpu::sm3
