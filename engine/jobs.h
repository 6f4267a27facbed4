#pragma once

// One struct for each operation of the engine: its inputs, then its outputs. A job borrows what it
// points to for the length of the call. Inputs and outputs must not overlap.

#include <array>

#include "engine/types.h"

namespace smgate::engine {

/// How one job ended. A job that fails has its output zeroed and never affects its neighbours.
enum class Outcome : uint8_t {
  kNotRun,
  kOk,
  kBadLength,      ///< An empty SM2 plaintext, a short ciphertext, or an output of the wrong size.
  kBadPublicKey,   ///< Not 04 || x || y of a point on the curve.
  kBadPrivateKey,  ///< Out of range.
  kRejected,       ///< The signature, ciphertext or tag is wrong, in whatever way.
};

/// A message in up to four pieces, hashed as if joined, so that nobody has to join them.
using Pieces = std::array<ByteView, 4>;

struct DigestJob {
  Pieces message{};
  Digest digest{};
};

struct MacJob {
  ByteView key{};
  ByteView message{};
  Mac mac{};
};

struct PublicKeyJob {
  const PrivateKey* private_key = nullptr;
  PublicKey public_key{};
  Outcome outcome = Outcome::kNotRun;
};

struct EncryptJob {
  const PublicKey* key = nullptr;
  ByteView plaintext{};
  MutableByteView ciphertext{};  ///< `kSm2Overhead` longer than the plaintext.
  Outcome outcome = Outcome::kNotRun;
};

struct DecryptJob {
  const PrivateKey* key = nullptr;
  ByteView ciphertext{};
  MutableByteView plaintext{};  ///< `kSm2Overhead` shorter than the ciphertext.
  Outcome outcome = Outcome::kNotRun;
};

struct SignJob {
  const KeyPair* key = nullptr;
  ByteView message{};
  ByteView user_id = kDefaultUserId;  ///< At most 8,191 bytes.
  Signature signature{};
  Outcome outcome = Outcome::kNotRun;
};

struct VerifyJob {
  const PublicKey* key = nullptr;
  ByteView message{};
  const Signature* signature = nullptr;
  ByteView user_id = kDefaultUserId;
  Outcome outcome = Outcome::kNotRun;
};

/// SM4-GCM, in either direction. The sealed form is the ciphertext and then the tag.
struct GcmJob {
  const Sm4Key* key = nullptr;
  ByteView nonce{};  ///< `kGcmNonceSize` bytes, never used twice with one key.
  ByteView associated_data{};
  ByteView input{};
  MutableByteView output{};  ///< `kGcmTagSize` longer than the input to seal, shorter to open.
  Outcome outcome = Outcome::kNotRun;
};

}  // namespace smgate::engine
