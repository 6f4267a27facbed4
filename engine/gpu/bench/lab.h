#pragma once

// What the benchmark needs of a device beyond the plugin: timed kernels on data that is there.

#include "engine/gpu/backend.h"

namespace smgate::engine::gpu {

/// Each adds one of the paper's techniques to the one before.
enum class Variant {
  kPlain,        ///< The standard as written: 132 expanded words, loops, and 4-byte loads.
  kFused,        ///< Expansion fused into unrolled rounds.
  kNative,       ///< The device's own instructions.
  kInterleaved,  ///< 16-byte loads from tiles. This is the plugin's kernel.
  kBothPasses,   ///< The same, with the time that it takes to make the tiles.
};

class Lab {
 public:
  virtual ~Lab() = default;

  /// Puts a slice of whole messages on the device, in both layouts.
  [[nodiscard]] virtual Fault load(const Slice& slice, const uint8_t* staged) = 0;
  /// Hashes that slice in thread blocks of `threads`.
  [[nodiscard]] virtual Fault time_hash(Variant variant, uint32_t threads, uint32_t ticket,
                                        uint32_t* verdicts, float& milliseconds) = 0;
  /// Copies from pinned memory to the device.
  [[nodiscard]] virtual Fault time_copy(size_t bytes, float& milliseconds) = 0;
};

/// The caller owns the lab, and uses it from the same thread.
using OpenLab = Fault(int device, const Properties& properties, Lab*& lab);
constexpr const char* kLabSymbol = "smgate_open_lab";

}  // namespace smgate::engine::gpu
