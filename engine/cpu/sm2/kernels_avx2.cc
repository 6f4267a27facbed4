#include "engine/cpu/sm2/field_avx2.h"
#include "engine/cpu/sm2/field_mixed.h"
#include "engine/cpu/sm2/pairwise.h"

namespace smgate::engine::cpu::sm2 {

constinit const LaneKernels kAvx2Kernels = lane_kernels<Avx2Field, combine_pairwise<Avx2Field>>();
constinit const LaneKernels kMixedKernels =
    lane_kernels<MixedField, combine_pairwise<MixedField>>();

}  // namespace smgate::engine::cpu::sm2
