#include "engine/cpu/sm2/field_mulx.h"
#include "engine/cpu/sm2/scalar_kernels.h"

namespace smgate::engine::cpu::sm2 {

constinit const ScalarKernels kMulxKernels = scalar_kernels<MulxField>();

}  // namespace smgate::engine::cpu::sm2
