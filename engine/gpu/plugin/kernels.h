#pragma once

// The two kernels, and how to launch them.

#include <algorithm>

#include "engine/gpu/plugin/runtime.h"

namespace smgate::engine::gpu {

/// The kernels move memory in quads of 16 bytes, the widest load that a thread has.
constexpr uint32_t kQuadsPerBlock = kBlockBytes / sizeof(uint4);
constexpr uint32_t kQuadsPerDigest = kDigestBytes / sizeof(uint4);
/// Allowing the largest thread block holds a kernel to 64 registers a thread.
constexpr uint32_t kMostThreads = 1024;
constexpr uint32_t kUsualThreads = 256;

/// A slice in device memory: the one argument of every kernel.
struct Work {
  Work(const Slice& shape, const uint8_t* staged, uint4* tiles_in, uint4* states_in,
       uint32_t* verdicts_in)
      : expected(reinterpret_cast<const uint4*>(staged)),
        starts(reinterpret_cast<const uint32_t*>(staged + shape.starts_offset())),
        blocks(reinterpret_cast<const uint4*>(staged + shape.blocks_offset())),
        tiles(tiles_in),
        states(states_in),
        verdicts(verdicts_in),
        slice(shape) {}

  const uint4* expected;
  const uint32_t* starts;
  const uint4* blocks;
  uint4* tiles;
  uint4* states;  ///< Each lane's chaining value.
  uint32_t* verdicts;
  Slice slice;
};

/// Copies `blocks` to `tiles`, where each quad lies beside the same quad of the next lane.
extern "C" __global__ void smgate_interleave(Work work);
/// Compresses `tiles`, one lane to a thread, and saves each lane's state or gives its verdict.
extern "C" __global__ void smgate_hash(Work work);

using Kernel = void (*)(Work);

inline Fault launch(Kernel kernel, dim3 grid, uint32_t threads, const Stream& stream, Work work) {
  void* arguments[] = {&work};
  return fault_of(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, dim3(threads),
                                   arguments, 0, stream.get()));
}

/// A thread for each quad of a block of each lane, in as many rows as will fill the device.
inline Fault launch_interleave(const Properties& device, const Stream& stream, const Work& work) {
  const uint32_t columns = divide_up(work.slice.lanes * kQuadsPerBlock, kUsualThreads);
  const uint32_t resident = device.multiprocessors * device.threads_per_multiprocessor;
  const uint32_t rows = std::min(divide_up(resident, columns * kUsualThreads), work.slice.depth);
  return launch(smgate_interleave, dim3(columns, rows), kUsualThreads, stream, work);
}

/// Unless `block_threads` says otherwise, few lanes go in small thread blocks, so that no
/// multiprocessor idles while another has a queue.
inline Fault launch_hash(const Properties& device, const Stream& stream, const Work& work,
                         uint32_t block_threads) {
  const uint32_t share = divide_up(work.slice.lanes, device.multiprocessors);
  const uint32_t spread = std::min(round_up(share, device.warp_lanes), kUsualThreads);
  const uint32_t threads = block_threads != 0 ? block_threads : spread;
  return launch(smgate_hash, dim3(divide_up(work.slice.lanes, threads)), threads, stream, work);
}

}  // namespace smgate::engine::gpu
