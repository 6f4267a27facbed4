#include "engine/cpu/sm4/kernels.h"

namespace smgate::engine::cpu::sm4 {

constexpr Core kSseAesCore = make_core<AesSbox<U32x4>, 6>("sse+aes");

}  // namespace smgate::engine::cpu::sm4
