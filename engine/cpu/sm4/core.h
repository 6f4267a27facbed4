#pragma once

// The boundary between the SM4-GCM code that is compiled for each instruction set and the code that
// feeds it, which is compiled once.

#include <cstddef>
#include <cstdint>

namespace smgate::engine::cpu::sm4 {

inline constexpr size_t kBlockSize = 16;
inline constexpr size_t kRounds = 32;
inline constexpr size_t kMaxLanes = 16;
inline constexpr size_t kGroupSize = 32;

/// The blocks of a message that are encrypted across the group, a message to a lane.
enum Slot : uint32_t {
  kHashKeySlot,  ///< The zero block.
  kTagMaskSlot,  ///< Counter 1.
  kTailSlot,     ///< This and the rest: the counters from `tail_counters` on.
  kSlots = kTailSlot + kMaxLanes,
};

/// The messages in hand. The tables have a column for each, so a row loads as a key to a lane.
/// Keys and nonces are words as they lie in memory.
struct alignas(64) Group {
  uint32_t keys[4][kGroupSize];
  uint32_t nonces[3][kGroupSize];
  uint32_t tail_counters[kGroupSize];
  uint32_t round_keys[kRounds][kGroupSize];
  uint8_t slots[kGroupSize][kSlots * kBlockSize];
};

/// One slot of the vector of messages that starts at `column`.
struct Slice {
  uint32_t column;
  uint32_t slot;
};

/// A vector of successive blocks of one message: output = input xor key stream.
struct Strip {
  uint32_t column;
  uint32_t counter;
  const uint8_t* input;
  uint8_t* output;
};

struct TagTask {
  const uint8_t* slots;  ///< The message's, for the hash key and the mask.
  bool same_key;         ///< As the task before.
  const uint8_t* associated;
  size_t associated_size;
  const uint8_t* ciphertext;
  size_t ciphertext_size;
  uint8_t* tag;
};

struct Core {
  const char* name;
  size_t lanes;

  /// Fills `round_keys` in at least the first `messages` columns.
  void (*expand_keys)(Group& group, size_t messages);
  void (*encrypt_slices)(Group& group, const Slice* slices, size_t count);
  void (*encrypt_strips)(Group& group, const Strip* strips, size_t count);
  void (*make_tags)(const TagTask* tasks, size_t count);
};

extern const Core kPortableCore;
extern const Core kSseAesCore;
extern const Core kAvx2AesCore;
extern const Core kAvx2VaesCore;
extern const Core kAvx2GfniCore;
extern const Core kAvx512GfniCore;
extern const Core kNeonAesCore;

}  // namespace smgate::engine::cpu::sm4
