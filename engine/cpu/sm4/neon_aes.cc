#include "engine/cpu/sm4/kernels.h"

namespace smgate::engine::cpu::sm4 {

constexpr Core kNeonAesCore = make_core<AesSbox<U32x4>, 4>("neon+aes");

}  // namespace smgate::engine::cpu::sm4
