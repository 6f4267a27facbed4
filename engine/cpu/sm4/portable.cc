#include "engine/cpu/sm4/kernels.h"

namespace smgate::engine::cpu::sm4 {

constexpr Core kPortableCore = make_core<ArithmeticSbox, 2>("portable");

}  // namespace smgate::engine::cpu::sm4
