#include "engine/cpu/sm2/comb.h"

#include <cassert>

namespace smgate::engine::cpu::sm2 {

// A row starts as its highest tooth, and each lower one forks every entry so far. No entry meets
// the tooth or its negative: that would make a multiple of n from at most `window` powers of two.
Comb build_comb(const ScalarKernels& scalar, const LaneKernels& kernels, const Point& point,
                Shape shape) {
  assert(shape.is_comb());
  std::vector<Point> teeth(shape.bits_per_pass, point);
  scalar.space_out(teeth, shape.passes);

  Comb table(shape.size());
  for (size_t row = 0; row < shape.rows; ++row) {
    table[row * shape.row_size()] = {teeth[row * shape.window + shape.width(row) - 1]};
  }
  std::vector<Fork> forks;
  for (size_t bit = shape.window - 1; bit-- > 0; forks.clear()) {
    const size_t gap = size_t{1} << bit;
    for (size_t row = 0; row < shape.rows; ++row) {
      TableEntry* const entries = &table[row * shape.row_size()];
      for (size_t i = 0; i + gap < shape.row_size(row); i += 2 * gap) {
        forks.push_back({&teeth[row * shape.window + bit], &entries[i], &entries[i + gap]});
      }
    }
    kernels.fork(forks);
  }
  return table;
}

}  // namespace smgate::engine::cpu::sm2
