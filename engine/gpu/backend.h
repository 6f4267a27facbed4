#pragma once

// What a plugin gives the engine. It is private to one build of smgate, and since another compiler
// builds the plugin, only plain types cross it.

#include "engine/gpu/slice.h"

namespace smgate::engine::gpu {

/// Null, or what went wrong, in text that is never freed.
using Fault = const char*;

struct Properties {
  char name[256] = {};
  uint32_t multiprocessors = 0;
  uint32_t warp_lanes = 0;
  uint32_t threads_per_multiprocessor = 0;
  uint64_t memory_bytes = 0;
};

/// Streams to one device, and a ring of pinned buffers, for one thread at a time. No call waits for
/// the device, except that destroying a busy channel does.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual uint8_t* staging(uint32_t slot) = 0;
  /// Starts to copy the slot in, hash it and copy its verdicts out. Slices are hashed in order.
  /// `block_threads` may be 0, which leaves the size of a thread block to the plugin.
  [[nodiscard]] virtual Fault submit(uint32_t slot, const Slice& slice, uint32_t block_threads) = 0;
  /// Sets `verdicts` if the slot's are ready, after which it may be filled again.
  [[nodiscard]] virtual Fault poll(uint32_t slot, const uint32_t*& verdicts) = 0;
  virtual bool busy() = 0;
};

/// One vendor's runtime. Thread-safe.
class Backend {
 public:
  [[nodiscard]] virtual Fault count_devices(int& count) = 0;
  [[nodiscard]] virtual Fault describe(int device, Properties& properties) = 0;
  /// The caller owns the channel.
  [[nodiscard]] virtual Fault open(int device, const Capacity& capacity, Channel*& channel) = 0;
  /// Drops this process's context on the device, and its errors with it. No channel may be open.
  [[nodiscard]] virtual Fault forget(int device) = 0;

 protected:
  ~Backend() = default;
};

/// Change the number, here and in plugin/backend.cu, with any change to this file or to slice.h.
constexpr const char* kBackendSymbol = "smgate_gpu_backend_2";

}  // namespace smgate::engine::gpu
