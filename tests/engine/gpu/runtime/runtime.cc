// Two devices made of threads and malloc. Files beside the library steer and watch them:
//
//   fault    "KIND [DEVICE [SPARED]]": the fault to inject, on one device or on all (-1), after
//            letting so many chances go by. The kinds are the arguments of `strikes` below.
//   copied   If it exists, every byte that is copied to a device is appended to it.
//   launched If it exists, the blocks and the threads of each launch are appended to it.

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <future>
#include <thread>

#include "engine/gpu/plugin/kernels.h"

namespace {

using namespace std::literals;
using Moment = std::chrono::steady_clock::time_point;

constexpr int kDevices = 2;
thread_local int current_device = 0;
// Relaxed, like the count in `strikes`, so that they hide no race from TSan.
std::atomic<bool> crashed[kDevices];

cudaError_t health_of(int device) {
  return crashed[device].load(std::memory_order_relaxed) ? cudaErrorLaunchFailure : cudaSuccess;
}

std::string beside_library(const std::string& name) {
  Dl_info library{};
  dladdr(&crashed, &library);
  const std::string path = library.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + name;
}

bool strikes(std::string_view kind, int device) {
  static std::atomic<int> chances = 0;
  std::string asked;
  int victim = -1;
  int spared = 0;
  std::ifstream(beside_library("fault")) >> asked >> victim >> spared;
  return asked == kind && (victim == -1 || victim == device) &&
         chances.fetch_add(1, std::memory_order_relaxed) >= spared;
}

void copy_to_device(int device, char* to, const char* from, size_t bytes) {
  // A kernel that does not wait for this copy should see the wrong bytes.
  std::this_thread::sleep_for(100us);
  std::memcpy(to, from, bytes);
  std::ofstream(beside_library("copied"), std::ios::in | std::ios::ate)
      .write(from, static_cast<std::streamsize>(bytes));
  if (strikes("flip_a_bit", device)) to[bytes - 1] ^= 1;
}

void copy_from_device(int device, char* to, const char* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  if (strikes("say_no", device)) std::memset(to, 0, bytes);
  if (strikes("say_yes", device)) std::memset(to, 0xff, bytes);
}

void run_kernel(int device, smgate::engine::gpu::Kernel kernel, dim3 grid, dim3 block,
                const smgate::engine::gpu::Work& work) {
  while (strikes("hang", device)) std::this_thread::sleep_for(5ms);
  if (strikes("crash", device)) crashed[device].store(true, std::memory_order_relaxed);
  if (strikes("skip_kernels", device) || health_of(device) != cudaSuccess) return;
  gridDim = grid;
  blockDim = block;
  for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
      for (threadIdx.x = 0; threadIdx.x < block.x; ++threadIdx.x) kernel(work);
    }
  }
}

}  // namespace

struct HostEvent {
  int device = current_device;
  std::shared_future<Moment> reached{};
};

class HostStream {
 public:
  const int device = current_device;

  /// As in CUDA, the stream's device must be the current one, and a crash sticks.
  cudaError_t add(std::function<void()> operation) {
    if (device != current_device) return cudaErrorInvalidValue;
    if (health_of(device) != cudaSuccess) return health_of(device);
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(operation));
    changed_.notify_all();
    return cudaSuccess;
  }

  bool idle() {
    const std::scoped_lock lock(mutex_);
    return queue_.empty();
  }

  void drain() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return queue_.empty(); });
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !queue_.empty(); })) {
      const std::function<void()> operation = std::move(queue_.front());
      lock.unlock();
      operation();
      lock.lock();
      queue_.pop_front();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> queue_;
  std::jthread thread_{std::bind_front(&HostStream::work, this)};
};

const char* cudaGetErrorString(cudaError_t error) {
  constexpr const char* kTexts[] = {"no error",      "not ready",     "no driver",
                                    "out of memory", "invalid value", "launch failure"};
  return kTexts[error];
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (strikes("no_driver", -1)) return cudaErrorInsufficientDriver;
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {"host test runtime, not a GPU", 2, device == 0 ? 32 : 64, 2048, size_t{1} << 30};
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceReset() {
  crashed[current_device].store(false, std::memory_order_relaxed);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (health_of(current_device) != cudaSuccess) return health_of(current_device);
  if (strikes("no_memory", current_device)) return cudaErrorMemoryAllocation;
  *memory = std::malloc(bytes);
  return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* memory) {
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return cudaMalloc(memory, bytes);
}

cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new HostStream;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return stream->idle() ? health_of(stream->device) : cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  stream->drain();
  return health_of(stream->device);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return stream->add([reached = event->reached] { reached.wait(); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new HostEvent;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto reached = std::make_shared<std::promise<Moment>>();
  event->reached = reached->get_future();
  return stream->add([reached] { reached->set_value(Moment::clock::now()); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const bool ready = event->reached.wait_for(0s) == std::future_status::ready;
  return ready ? health_of(event->device) : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  const auto elapsed = stop->reached.get() - start->reached.get();
  *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return stream->add(std::bind_front(
      kind == cudaMemcpyHostToDevice ? copy_to_device : copy_from_device, stream->device,
      static_cast<char*>(to), static_cast<const char*>(from), bytes));
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t /*shared_bytes*/, cudaStream_t stream) {
  const bool fits =
      grid.x != 0 && grid.y != 0 && grid.y <= 65'535 && block.x != 0 && block.x <= 1024;
  if (!fits || strikes("refuse_launches", stream->device)) return cudaErrorInvalidValue;
  std::ofstream(beside_library("launched"), std::ios::in | std::ios::ate)
      << grid.x << ' ' << block.x << '\n';
  return stream->add(
      std::bind_front(run_kernel, stream->device,
                      reinterpret_cast<smgate::engine::gpu::Kernel>(const_cast<void*>(kernel)),
                      grid, block, *static_cast<const smgate::engine::gpu::Work*>(arguments[0])));
}
