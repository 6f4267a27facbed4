#pragma once

#include <string_view>

#include "base/bytes.h"
#include "base/secret.h"

namespace smgate::engine {

/// An SM3 hash value.
using Digest = FixedBytes<32, struct DigestTag>;

/// An SM2 point as 04 || x || y, big-endian. Every operation checks that it is on the curve.
using PublicKey = FixedBytes<65, struct PublicKeyTag>;

/// An SM2 scalar, big-endian, from 1 to n - 2. Decryption also takes n - 1.
using PrivateKey = Secret<32, struct PrivateKeyTag>;

/// An SM2 signature as r || s, big-endian.
using Signature = FixedBytes<64, struct SignatureTag>;

using Sm4Key = Secret<16, struct Sm4KeyTag>;

/// An HMAC-SM3 value. It is secret because it often serves as a key.
using Mac = Secret<32, struct MacTag>;

struct KeyPair {
  PrivateKey private_key;
  PublicKey public_key{};
};

/// What an SM2 ciphertext, C1 || C3 || C2 with C1 as 04 || x || y, adds to its plaintext.
inline constexpr size_t kSm2Overhead = PublicKey::kSize + Digest::kSize;

inline constexpr size_t kGcmNonceSize = 12;
inline constexpr size_t kGcmTagSize = 16;

/// The signer's identity where none is agreed (GB/T 35276).
inline constexpr std::string_view kDefaultUserId = "1234567812345678";

}  // namespace smgate::engine
