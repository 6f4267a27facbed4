#pragma once

// What the host hands to a device at one time. Device compilers read this, so it is plain C++17.

#include <cstddef>
#include <cstdint>

namespace smgate::engine::gpu {

constexpr uint32_t kBlockBytes = 64;
constexpr uint32_t kDigestBytes = 32;
/// The lanes whose blocks are interleaved with each other: one AMD wavefront, or two NVIDIA warps.
constexpr uint32_t kTileLanes = 64;

template <class T>
constexpr T divide_up(T value, T step) {
  return (value + step - 1) / step;
}

template <class T>
constexpr T round_up(T value, T step) {
  return divide_up(value, step) * step;
}

/// The next blocks of some messages, one message to a lane, longest first. A lane's chaining value
/// stays on the device from one slice to the next. The staging buffer holds, in this order:
///
///   - the expected digest of each lane that ends here;
///   - `lanes + 1` words: the block at which each lane starts, and then `blocks`;
///   - the blocks, padded already, lane after lane.
struct Slice {
  uint32_t lanes = 0;
  uint32_t unfinished = 0;  ///< So many lanes go on in the next slice. The others get a verdict.
  uint32_t blocks = 0;      ///< Of all lanes together.
  uint32_t depth = 0;       ///< Of the first lane. Every lane has from one block to this many.
  uint32_t resumes = 0;     ///< Zero if the messages begin here.
  uint32_t ticket = 0;      ///< Even, and new for each slice, so that a stale verdict shows.

  constexpr size_t ending() const { return lanes - unfinished; }
  constexpr size_t starts_offset() const { return ending() * kDigestBytes; }
  constexpr size_t blocks_offset() const {
    return round_up<size_t>(starts_offset() + (lanes + size_t{1}) * sizeof(uint32_t), kBlockBytes);
  }
  constexpr size_t staged_bytes() const { return blocks_offset() + size_t{blocks} * kBlockBytes; }
  /// The blocks once interleaved, when every lane of every tile has room for `depth`.
  constexpr size_t tiled_bytes() const {
    return size_t{round_up(lanes, kTileLanes)} * depth * kBlockBytes;
  }
};

/// A verdict is a word. This one means that the digests differ. If they are equal, it is the last
/// word that the device computed, xor the ticket, with the low bit set. A device that is stuck, or
/// has skipped its work, therefore cannot say yes.
constexpr uint32_t kMismatch = 0;

/// The room in one channel to a device.
struct Capacity {
  uint32_t slots = 3;            ///< One being filled, one being copied and one being hashed.
  uint32_t lanes = 32 * 1024;    ///< A multiple of `kTileLanes`.
  uint32_t blocks = 128 * 1024;  ///< No fewer than `lanes`. It bounds `tiled_bytes` too.

  constexpr size_t staged_bytes() const { return Slice{lanes, 0, blocks}.staged_bytes(); }
};

}  // namespace smgate::engine::gpu
