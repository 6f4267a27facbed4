#include "engine/cpu/sm3/kernels.h"

namespace smgate::engine::cpu::sm3 {

constexpr Core kAvx512Core = make_core<U32x16>("avx512", /*min_lanes=*/2);

}  // namespace smgate::engine::cpu::sm3
