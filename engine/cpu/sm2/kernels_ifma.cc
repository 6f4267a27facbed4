#include "engine/cpu/sm2/field_ifma.h"
#include "engine/cpu/sm2/lane_kernels.h"

namespace smgate::engine::cpu::sm2 {

constinit const LaneKernels kIfmaKernels = lane_kernels<IfmaField<1>>();
constinit const LaneKernels kIfmaPairKernels = lane_kernels<IfmaField<2>>();

}  // namespace smgate::engine::cpu::sm2
