#pragma once

#include <span>
#include <string_view>

#include "engine/jobs.h"

namespace smgate::engine::cpu {

/// The shared point of an SM2 encryption, x2 || y2.
using SharedPoint = Secret<64, struct SharedPointTag>;

/// What follows the curve arithmetic in SM2 encryption and decryption (GB/T 32918.4, 6.1 and 7.1):
/// output = input xor KDF(x2 || y2), and C3 = SM3(x2 || plaintext || y2).
struct PayloadJob {
  const SharedPoint* point = nullptr;
  ByteView input{};
  MutableByteView output{};  ///< As long as the input.
  Digest c3{};
  uint32_t key_stream_bits = 0;  ///< Zero exactly if the key stream was all zero.
};

/// SM3, and what SM2 builds on it, for one instruction set.
struct HashKernels {
  std::string_view name;
  void (*digest)(std::span<DigestJob> jobs);
  void (*encrypt_payloads)(std::span<PayloadJob> jobs);
  void (*decrypt_payloads)(std::span<PayloadJob> jobs);
  void (*mac)(std::span<MacJob> jobs);
};

}  // namespace smgate::engine::cpu
