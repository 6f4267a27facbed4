#include "engine/cpu/sm4/kernels.h"

namespace smgate::engine::cpu::sm4 {

constexpr Core kAvx2GfniCore = make_core<GfniSbox<U32x8>, 8>("avx2+gfni");

}  // namespace smgate::engine::cpu::sm4
