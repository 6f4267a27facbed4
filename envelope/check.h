#pragma once

#include <span>

#include "base/result.h"
#include "engine/engine.h"
#include "smgate/v1/envelope.pb.h"

namespace smgate::envelope {

struct CheckJob {
  const v1::Envelope* envelope = nullptr;
  const v1::Header* header = nullptr;         ///< What `parse_header` made of the envelope's.
  const engine::PublicKey* signer = nullptr;  ///< The sender's key that the header names.

  Status status{};
};

/// Everything that can be checked with no private key: the sizes of the parts, the digest, every
/// capsule's check, and then, for the envelopes that pass, the signature.
void check(const engine::Engine& engine, std::span<CheckJob> jobs);

/// As `check`, less the signature. It detects corruption, not forgery.
void check_integrity(const engine::Engine& engine, std::span<CheckJob> jobs);

}  // namespace smgate::envelope
