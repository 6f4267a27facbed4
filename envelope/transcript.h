#pragma once

#include "engine/engine.h"
#include "smgate/v1/login.pb.h"

namespace smgate::envelope {

inline constexpr size_t kLoginNonceSize = 32;

enum class LoginRole { kGateway, kDevice };

/// What one side of a login signs (docs/login.md). The challenge's own signature is no part of it.
engine::Digest login_transcript(const engine::Engine& engine, LoginRole signer,
                                const v1::Hello& hello, const v1::Challenge& challenge);

/// What a device's previous signing key signs, to endorse the keys of `version` (docs/envelope.md).
engine::Digest rotation_transcript(const engine::Engine& engine, std::string_view tenant,
                                   const v1::Address& device, uint32_t version,
                                   ByteView signing_key, ByteView encryption_key);

}  // namespace smgate::envelope
