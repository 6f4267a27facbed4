#include "engine/cpu/sm2/field_avx2.h"
#include "engine/cpu/sm2/field_mixed.h"
#include "engine/cpu/sm2/lane_kernels.h"

namespace smgate::engine::cpu::sm2 {

constinit const LaneKernels kAvx2Kernels = lane_kernels<Avx2Field>();
constinit const LaneKernels kMixedKernels = lane_kernels<MixedField>();

}  // namespace smgate::engine::cpu::sm2
