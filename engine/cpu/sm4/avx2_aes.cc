#include "engine/cpu/sm4/kernels.h"

namespace smgate::engine::cpu::sm4 {

constexpr Core kAvx2AesCore = make_core<AesSbox<U32x8>, 6, U32x4>("avx2+aes");

}  // namespace smgate::engine::cpu::sm4
