#pragma once

// SM2 signatures as other libraries write them. One signature has many spellings here, so its bytes
// must never serve as an id. Thread-safe.

#include <span>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "formats/encoding.h"

namespace smgate::formats {

/// ENTL counts a user ID's bits in two bytes.
inline constexpr size_t kMaxUserIdBytes = 8191;

/// SEQUENCE { r, s }, or r || s.
enum class SignatureForm { kDer, kRaw };

/// Either form, in any encoding. Fails with BAD_SIGNATURE.
Result<engine::Signature> read_signature(ByteView input);

Bytes write_signature(const engine::Signature& signature, SignatureForm form);

struct Verification {
  const engine::PublicKey* key = nullptr;
  ByteView message{};
  ByteView signature{};  ///< As for `read_signature`.
  ByteView user_id = engine::kDefaultUserId;
};

/// One result for each, in order. A signature that fails is BAD_SIGNATURE, and the message says so
/// if the default user ID or the empty one would have passed. Too long an ID is BAD_REQUEST.
std::vector<Status> verify(const engine::Engine& engine, std::span<const Verification> batch);

}  // namespace smgate::formats
