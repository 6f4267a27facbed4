#include "engine/cpu/sm2/scalar_kernels.h"

namespace smgate::engine::cpu::sm2 {

constinit const ScalarKernels kPortableKernels = scalar_kernels<PortableField>();

}  // namespace smgate::engine::cpu::sm2
