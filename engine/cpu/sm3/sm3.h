#pragma once

// SM3 and what is built on it, over any `Core`. None of these wipes the stack that it used;
// `kernels_over` does.

#include <span>

#include "engine/cpu/hash_kernels.h"
#include "engine/cpu/sm3/core.h"
#include "engine/cpu/wipe_stack.h"

namespace smgate::engine::cpu::sm3 {

inline constexpr Digest kInitialValue{{0x73, 0x80, 0x16, 0x6f, 0x49, 0x14, 0xb2, 0xb9,  //
                                       0x17, 0x24, 0x42, 0xd7, 0xda, 0x8a, 0x06, 0x00,  //
                                       0xa9, 0x6f, 0x30, 0xbc, 0x16, 0x31, 0x38, 0xaa,  //
                                       0xe3, 0x8d, 0xee, 0x4d, 0xb0, 0xfb, 0x0e, 0x4e}};

/// Hashes the rest of each message. If `hashed`, a multiple of the block size, is not zero, then
/// each job's `digest` starts as the chaining value after that many bytes.
void finish(const Core& core, std::span<DigestJob> jobs, uint64_t hashed);

/// Compresses one block in each of any number of lanes.
void compress_each(const Core& core, std::span<const Lane> lanes);

void hmac(const Core& core, std::span<MacJob> jobs);

enum class Direction { kEncrypt, kDecrypt };

void process_payloads(const Core& core, Direction direction, std::span<PayloadJob> jobs);

/// ParaSM2's own arrangement, which the benchmark compares with ours: each step puts two counter
/// blocks and one block of C3 in a vector. `core` must have at least three lanes.
void encrypt_in_bundles(const Core& core, PayloadJob& job);

/// The most stack that the functions above use, by their own frames and the kernels'.
inline constexpr size_t kSerialStack = 2 << 10;
inline constexpr size_t kLanesStack = 20 << 10;
inline constexpr size_t kCallerStack = 10 << 10;

template <const Core& kCore>
const HashKernels& kernels_over() {
  static const HashKernels kKernels{
      .name = kCore.name,
      .digest =
          [](std::span<DigestJob> jobs) {
            finish(kCore, jobs, 0);
            wipe_stack(jobs.size() < kCore.min_lanes ? kSerialStack : kLanesStack);
          },
      .encrypt_payloads =
          [](std::span<PayloadJob> jobs) {
            process_payloads(kCore, Direction::kEncrypt, jobs);
            wipe_stack(kCallerStack + kLanesStack);
          },
      .decrypt_payloads =
          [](std::span<PayloadJob> jobs) {
            process_payloads(kCore, Direction::kDecrypt, jobs);
            wipe_stack(kCallerStack + kLanesStack);
          },
      .mac =
          [](std::span<MacJob> jobs) {
            hmac(kCore, jobs);
            wipe_stack(kCallerStack + kLanesStack);
          },
  };
  return kKernels;
}

}  // namespace smgate::engine::cpu::sm3
