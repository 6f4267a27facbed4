#pragma once

// The vendor's runtime under CUDA's names, and owners for what it allocates.

#include <memory>
#include <type_traits>

#include "engine/gpu/backend.h"

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define cudaDeviceProp hipDeviceProp_t
#define cudaDeviceReset hipDeviceReset
#define cudaErrorNotReady hipErrorNotReady
#define cudaError_t hipError_t
#define cudaEventCreateWithFlags hipEventCreateWithFlags
#define cudaEventDefault hipEventDefault
#define cudaEventDestroy hipEventDestroy
#define cudaEventDisableTiming hipEventDisableTiming
#define cudaEventElapsedTime hipEventElapsedTime
#define cudaEventQuery hipEventQuery
#define cudaEventRecord hipEventRecord
#define cudaEvent_t hipEvent_t
#define cudaFree hipFree
#define cudaFreeHost hipHostFree
#define cudaGetDevice hipGetDevice
#define cudaGetDeviceCount hipGetDeviceCount
#define cudaGetDeviceProperties hipGetDeviceProperties
#define cudaGetErrorString hipGetErrorString
#define cudaHostAlloc hipHostMalloc
#define cudaHostAllocDefault hipHostMallocDefault
#define cudaLaunchKernel hipLaunchKernel
#define cudaMalloc hipMalloc
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#define cudaMemcpyHostToDevice hipMemcpyHostToDevice
#define cudaSetDevice hipSetDevice
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamDestroy hipStreamDestroy
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamQuery hipStreamQuery
#define cudaStreamSynchronize hipStreamSynchronize
#define cudaStreamWaitEvent hipStreamWaitEvent
#define cudaStream_t hipStream_t
#define cudaSuccess hipSuccess
#else
#include <cuda_runtime.h>
#endif

/// Returns the `Fault` of a call that gives one, or that gives the runtime's error code.
#define SMGATE_GPU_TRY(call)                                            \
  do {                                                                  \
    if (const Fault smgate_fault = fault_of(call)) return smgate_fault; \
  } while (false)

namespace smgate::engine::gpu {

inline Fault fault_of(Fault fault) { return fault; }
inline Fault fault_of(cudaError_t error) {
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

/// Nothing can be done about a failure to release, so it is ignored.
template <auto kRelease>
struct Releaser {
  template <class T>
  void operator()(T* resource) const {
    static_cast<void>(kRelease(resource));
  }
};

template <class T>
using DeviceArray = std::unique_ptr<T, Releaser<cudaFree>>;
template <class T>
using PinnedArray = std::unique_ptr<T, Releaser<cudaFreeHost>>;
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Releaser<cudaEventDestroy>>;

template <class T>
Fault allocate(DeviceArray<T>& array, size_t bytes) {
  void* memory = nullptr;
  SMGATE_GPU_TRY(cudaMalloc(&memory, bytes));
  array.reset(static_cast<T*>(memory));
  return nullptr;
}

template <class T>
Fault allocate(PinnedArray<T>& array, size_t bytes) {
  void* memory = nullptr;
  SMGATE_GPU_TRY(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault));
  array.reset(static_cast<T*>(memory));
  return nullptr;
}

inline Fault create(Stream& stream) {
  cudaStream_t handle = nullptr;
  SMGATE_GPU_TRY(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
  stream.reset(handle);
  return nullptr;
}

inline Fault create(Event& event, unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t handle = nullptr;
  SMGATE_GPU_TRY(cudaEventCreateWithFlags(&handle, flags));
  event.reset(handle);
  return nullptr;
}

}  // namespace smgate::engine::gpu
