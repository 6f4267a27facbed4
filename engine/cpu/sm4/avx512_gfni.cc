#include "engine/cpu/sm4/kernels.h"

namespace smgate::engine::cpu::sm4 {

constexpr Core kAvx512GfniCore = make_core<GfniSbox<U32x16>, 8>("avx512+gfni");

}  // namespace smgate::engine::cpu::sm4
