#include "engine/gpu/plugin/kernels.h"

#include "engine/gpu/plugin/sm3.h"

namespace smgate::engine::gpu {

// The device interleaves, because the host's memory bandwidth is the scarcest thing on the path.
// Four neighbouring threads read one block, and eight that are four apart write 128 bytes of a row,
// so both sides use whole sectors without shared memory.
extern "C" __global__ void __launch_bounds__(kMostThreads) smgate_interleave(Work work) {
  const uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t lane = thread / kQuadsPerBlock;
  const uint32_t quad = thread % kQuadsPerBlock;
  if (lane >= work.slice.lanes) return;
  const uint32_t start = work.starts[lane];
  const uint32_t blocks = work.starts[lane + 1] - start;
  const TiledLane tiled(work, lane);
  for (uint32_t block = blockIdx.y; block < blocks; block += gridDim.y) {
    tiled.quad(block, quad) = work.blocks[(size_t{start} + block) * kQuadsPerBlock + quad];
  }
}

extern "C" __global__ void __launch_bounds__(kMostThreads) smgate_hash(Work work) {
  hash_lane<FusedCompression<NativeOps>, TiledLane>(work);
}

}  // namespace smgate::engine::gpu
