// The plugin: streams and buffers around the kernels, for CUDA and for HIP.

#include "engine/gpu/backend.h"

#include <cstdio>
#include <vector>

#include "engine/gpu/plugin/kernels.h"

namespace smgate::engine::gpu {
namespace {

/// A stream each for copying in, hashing and copying out, so that three slices can be at three
/// stages. One stream runs all the kernels, which is what lets a slice resume the one before it,
/// and lets them all share `tiles_`.
class StreamChannel final : public Channel {
 public:
  StreamChannel(int device, const Properties& properties)
      : device_(device), properties_(properties) {}
  ~StreamChannel() override { static_cast<void>(cudaSetDevice(device_)); }

  Fault open(const Capacity& capacity) {
    SMGATE_GPU_TRY(cudaSetDevice(device_));
    SMGATE_GPU_TRY(allocate(tiles_, size_t{capacity.blocks} * kBlockBytes));
    SMGATE_GPU_TRY(allocate(states_, size_t{capacity.lanes} * kDigestBytes));
    slots_.resize(capacity.slots);
    for (Slot& slot : slots_) {
      SMGATE_GPU_TRY(allocate(slot.staging, capacity.staged_bytes()));
      SMGATE_GPU_TRY(allocate(slot.staged, capacity.staged_bytes()));
      SMGATE_GPU_TRY(allocate(slot.verdicts, capacity.lanes * sizeof(uint32_t)));
      SMGATE_GPU_TRY(allocate(slot.returned, capacity.lanes * sizeof(uint32_t)));
      for (Event* event : {&slot.copied, &slot.hashed, &slot.done}) SMGATE_GPU_TRY(create(*event));
    }
    for (Stream* stream : {&in_, &compute_, &out_}) SMGATE_GPU_TRY(create(*stream));
    return nullptr;
  }

  uint8_t* staging(uint32_t slot) override { return slots_[slot].staging.get(); }

  Fault submit(uint32_t index, const Slice& slice, uint32_t block_threads) override {
    const Slot& slot = slots_[index];
    const Work work(slice, slot.staged.get(), tiles_.get(), states_.get(), slot.verdicts.get());
    SMGATE_GPU_TRY(cudaSetDevice(device_));
    SMGATE_GPU_TRY(cudaMemcpyAsync(slot.staged.get(), slot.staging.get(), slice.staged_bytes(),
                                   cudaMemcpyHostToDevice, in_.get()));
    SMGATE_GPU_TRY(hand_over(in_, slot.copied, compute_));
    SMGATE_GPU_TRY(launch_interleave(properties_, compute_, work));
    SMGATE_GPU_TRY(launch_hash(properties_, compute_, work, block_threads));
    SMGATE_GPU_TRY(hand_over(compute_, slot.hashed, out_));
    if (slice.ending() != 0) {
      SMGATE_GPU_TRY(cudaMemcpyAsync(slot.returned.get(), slot.verdicts.get(),
                                     slice.ending() * sizeof(uint32_t), cudaMemcpyDeviceToHost,
                                     out_.get()));
    }
    return fault_of(cudaEventRecord(slot.done.get(), out_.get()));
  }

  Fault poll(uint32_t slot, const uint32_t*& verdicts) override {
    const cudaError_t state = cudaEventQuery(slots_[slot].done.get());
    if (state == cudaSuccess) verdicts = slots_[slot].returned.get();
    return state == cudaErrorNotReady ? nullptr : fault_of(state);
  }

  bool busy() override {
    const auto running = [](const Stream& stream) {
      return cudaStreamQuery(stream.get()) == cudaErrorNotReady;
    };
    return cudaSetDevice(device_) == cudaSuccess &&
           (running(in_) || running(compute_) || running(out_));
  }

 private:
  struct Slot {
    PinnedArray<uint8_t> staging;
    DeviceArray<uint8_t> staged;
    DeviceArray<uint32_t> verdicts;
    PinnedArray<uint32_t> returned;
    Event copied, hashed, done;
  };

  /// Makes `to` wait for all that `from` has been given.
  static Fault hand_over(const Stream& from, const Event& event, const Stream& to) {
    SMGATE_GPU_TRY(cudaEventRecord(event.get(), from.get()));
    return fault_of(cudaStreamWaitEvent(to.get(), event.get(), 0));
  }

  const int device_;
  const Properties properties_;
  DeviceArray<uint4> tiles_;
  DeviceArray<uint4> states_;
  std::vector<Slot> slots_;
  Stream in_, compute_, out_;
};

class RuntimeBackend final : public Backend {
 public:
  Fault count_devices(int& count) override { return fault_of(cudaGetDeviceCount(&count)); }

  Fault describe(int device, Properties& properties) override {
    cudaDeviceProp found{};
    SMGATE_GPU_TRY(cudaGetDeviceProperties(&found, device));
    std::snprintf(properties.name, sizeof properties.name, "%s", found.name);
    properties.multiprocessors = static_cast<uint32_t>(found.multiProcessorCount);
    properties.warp_lanes = static_cast<uint32_t>(found.warpSize);
    properties.threads_per_multiprocessor =
        static_cast<uint32_t>(found.maxThreadsPerMultiProcessor);
    properties.memory_bytes = found.totalGlobalMem;
    const bool usable = properties.multiprocessors != 0 && properties.warp_lanes != 0 &&
                        properties.threads_per_multiprocessor != 0;
    return usable ? nullptr : "the driver does not give the device's size";
  }

  Fault open(int device, const Capacity& capacity, Channel*& channel) override {
    Properties properties;
    SMGATE_GPU_TRY(describe(device, properties));
    auto opened = std::make_unique<StreamChannel>(device, properties);
    SMGATE_GPU_TRY(opened->open(capacity));
    channel = opened.release();
    return nullptr;
  }

  Fault forget(int device) override {
    // A broken context may fail this call and yet become the current one. Any other must not be
    // reset in its place.
    static_cast<void>(cudaSetDevice(device));
    int current = -1;
    SMGATE_GPU_TRY(cudaGetDevice(&current));
    return current == device ? fault_of(cudaDeviceReset()) : "the device cannot be selected";
  }
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Backend* smgate_gpu_backend_2() {
  static RuntimeBackend backend;
  return &backend;
}

}  // namespace smgate::engine::gpu
