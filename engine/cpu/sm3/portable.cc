#include "engine/cpu/sm3/kernels.h"

namespace smgate::engine::cpu::sm3 {

constexpr Core kPortableCore = make_core<uint32_t>("portable", /*min_lanes=*/3);

}  // namespace smgate::engine::cpu::sm3
