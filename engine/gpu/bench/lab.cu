#include "engine/gpu/bench/lab.h"

#include <cstring>

#include "engine/gpu/plugin/sm3.h"

namespace smgate::engine::gpu {

struct PlainCompression {
  static SMGATE_INLINE State compress(const State& before, const Block& block) {
    uint32_t w[68];
    uint32_t w_prime[64];
#pragma unroll
    for (uint32_t j = 0; j < 16; ++j) w[j] = PlainOps::swap_bytes(block.words[j]);
#pragma unroll 1
    for (uint32_t j = 16; j < 68; ++j) {
      w[j] = expand<PlainOps>(w[j - 16], w[j - 13], w[j - 9], w[j - 6], w[j - 3]);
    }
#pragma unroll 1
    for (uint32_t j = 0; j < 64; ++j) w_prime[j] = w[j] ^ w[j + 4];
    State state = before;
#pragma unroll 1
    for (uint32_t j = 0; j < 64; ++j) {
      state = after_round<PlainOps>(state, j, w[j], w[j] ^ w_prime[j]);
    }
    return state ^ before;
  }
};

/// A message as it was staged, read a word at a time.
class LinearLane {
 public:
  SMGATE_INLINE LinearLane(const Work& work, uint32_t lane)
      : blocks_(reinterpret_cast<const Block*>(work.blocks) + work.starts[lane]) {}

  SMGATE_INLINE Block load(uint32_t block) const { return blocks_[block]; }

 private:
  const Block* blocks_;
};

extern "C" __global__ void __launch_bounds__(kMostThreads) smgate_hash_plain(Work work) {
  hash_lane<PlainCompression, LinearLane>(work);
}

extern "C" __global__ void __launch_bounds__(kMostThreads) smgate_hash_fused(Work work) {
  hash_lane<FusedCompression<PlainOps>, LinearLane>(work);
}

extern "C" __global__ void __launch_bounds__(kMostThreads) smgate_hash_native(Work work) {
  hash_lane<FusedCompression<NativeOps>, LinearLane>(work);
}

namespace {

Kernel kernel_of(Variant variant) {
  if (variant == Variant::kPlain) return smgate_hash_plain;
  if (variant == Variant::kFused) return smgate_hash_fused;
  return variant == Variant::kNative ? smgate_hash_native : smgate_hash;
}

class DeviceLab final : public Lab {
 public:
  explicit DeviceLab(const Properties& properties) : properties_(properties) {}

  Fault open(int device) {
    SMGATE_GPU_TRY(cudaSetDevice(device));
    SMGATE_GPU_TRY(create(stream_));
    SMGATE_GPU_TRY(create(start_, cudaEventDefault));
    return create(stop_, cudaEventDefault);
  }

  Fault load(const Slice& slice, const uint8_t* staged) override {
    slice_ = slice;
    staged_.reset();
    tiles_.reset();
    SMGATE_GPU_TRY(allocate(staged_, slice.staged_bytes()));
    SMGATE_GPU_TRY(allocate(tiles_, slice.tiled_bytes()));
    SMGATE_GPU_TRY(allocate(verdicts_, slice.lanes * sizeof(uint32_t)));
    SMGATE_GPU_TRY(cudaMemcpyAsync(staged_.get(), staged, slice.staged_bytes(),
                                   cudaMemcpyHostToDevice, stream_.get()));
    SMGATE_GPU_TRY(launch_interleave(properties_, stream_, work()));
    return fault_of(cudaStreamSynchronize(stream_.get()));
  }

  Fault time_hash(Variant variant, uint32_t threads, uint32_t ticket, uint32_t* verdicts,
                  float& milliseconds) override {
    slice_.ticket = ticket;
    SMGATE_GPU_TRY(cudaEventRecord(start_.get(), stream_.get()));
    if (variant == Variant::kBothPasses) {
      SMGATE_GPU_TRY(launch_interleave(properties_, stream_, work()));
    }
    const dim3 grid(divide_up(slice_.lanes, threads));
    SMGATE_GPU_TRY(launch(kernel_of(variant), grid, threads, stream_, work()));
    SMGATE_GPU_TRY(stop_the_clock(milliseconds));
    SMGATE_GPU_TRY(cudaMemcpyAsync(verdicts, verdicts_.get(), slice_.lanes * sizeof(uint32_t),
                                   cudaMemcpyDeviceToHost, stream_.get()));
    return fault_of(cudaStreamSynchronize(stream_.get()));
  }

  Fault time_copy(size_t bytes, float& milliseconds) override {
    PinnedArray<uint8_t> from;
    DeviceArray<uint8_t> to;
    SMGATE_GPU_TRY(allocate(from, bytes));
    SMGATE_GPU_TRY(allocate(to, bytes));
    std::memset(from.get(), 1, bytes);
    SMGATE_GPU_TRY(cudaEventRecord(start_.get(), stream_.get()));
    SMGATE_GPU_TRY(
        cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyHostToDevice, stream_.get()));
    return stop_the_clock(milliseconds);
  }

 private:
  Work work() const { return {slice_, staged_.get(), tiles_.get(), nullptr, verdicts_.get()}; }

  Fault stop_the_clock(float& milliseconds) {
    SMGATE_GPU_TRY(cudaEventRecord(stop_.get(), stream_.get()));
    SMGATE_GPU_TRY(cudaStreamSynchronize(stream_.get()));
    return fault_of(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
  }

  const Properties properties_;
  Slice slice_;
  DeviceArray<uint8_t> staged_;
  DeviceArray<uint4> tiles_;
  DeviceArray<uint32_t> verdicts_;
  Event start_, stop_;
  Stream stream_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Fault smgate_open_lab(int device,
                                                                const Properties& properties,
                                                                Lab*& lab) {
  auto opened = std::make_unique<DeviceLab>(properties);
  SMGATE_GPU_TRY(opened->open(device));
  lab = opened.release();
  return nullptr;
}

}  // namespace smgate::engine::gpu
