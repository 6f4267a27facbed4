#include "engine/cpu/sm4/kernels.h"

namespace smgate::engine::cpu::sm4 {

constexpr Core kAvx2VaesCore = make_core<AesSbox<U32x8>, 6>("avx2+vaes");

}  // namespace smgate::engine::cpu::sm4
