#pragma once

#include <vector>

#include "engine/cpu/sm2/kernels.h"

namespace smgate::engine::cpu::sm2 {

using Comb = std::vector<TableEntry>;

/// The table of `point` in a shape that is a comb. All kernels build the same bytes.
Comb build_comb(const ScalarKernels& scalar, const LaneKernels& kernels, const Point& point,
                Shape shape);

}  // namespace smgate::engine::cpu::sm2
