#pragma once

// The boundary between the SM3 code that is compiled for each instruction set and the code that
// feeds it, which is compiled once. A chaining value crosses it as 32 big-endian bytes, so the last
// one is the digest.

#include <cstddef>
#include <cstdint>

namespace smgate::engine::cpu::sm3 {

inline constexpr size_t kBlockSize = 64;
inline constexpr size_t kDigestSize = 32;
inline constexpr size_t kScheduleWords = 68;
inline constexpr size_t kMaxLanes = 32;

/// A chaining value to update, and the blocks to update it with.
struct Lane {
  uint8_t* state;
  const uint8_t* blocks;
};

/// output = input xor a stretch of the KDF's key stream.
struct KeyStream {
  const uint8_t* prefix;  ///< The chaining value after x2 || y2.
  uint32_t counter;       ///< The first: a multiple of `2 * Core::lanes`.
  size_t counters;        ///< How many, at `kDigestSize` bytes each: such a multiple too.
  const uint8_t* input;
  uint8_t* output;
};

struct Core {
  const char* name;
  size_t lanes;      ///< In one vector.
  size_t min_lanes;  ///< Fewer messages than this are done sooner one after another.

  /// Each compresses `count` blocks a lane. A lane may be repeated within its vector, to fill it.
  void (*compress_one)(Lane lane, size_t count);
  void (*compress_vector)(const Lane* lanes, size_t count);
  void (*compress_two_vectors)(const Lane* lanes, size_t count);

  /// Both return zero exactly if the key stream was all zero.
  uint32_t (*apply_key_stream)(const KeyStream& stream);
  /// Meanwhile the scalar units compress as many bytes of `hash`, whose blocks may be the output
  /// if they trail it by `lanes` counters. Null where two passes are faster.
  uint32_t (*apply_key_stream_and_hash)(const KeyStream& stream, Lane hash);
};

extern const Core kPortableCore;
extern const Core kSseCore;
extern const Core kAvx2Core;
extern const Core kAvx2HalvesCore;
extern const Core kAvx512Core;
extern const Core kNeonCore;

}  // namespace smgate::engine::cpu::sm3
