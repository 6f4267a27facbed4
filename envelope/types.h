#pragma once

#include "engine/types.h"

namespace smgate::envelope {

inline constexpr uint32_t kVersion = 1;
inline constexpr size_t kMaxNameBytes = 128;
inline constexpr size_t kMaxMetadataBytes = 1024;
inline constexpr int kMaxAttachments = 64;
/// Leaves room for fields that this build does not know.
inline constexpr size_t kMaxHeaderBytes = 8192;

using MessageId = FixedBytes<16, struct MessageIdTag>;
using AttachmentId = FixedBytes<16, struct AttachmentIdTag>;

/// Known only to the sender and one device, which proves that it opened a message by hashing it.
using Salt = Secret<16, struct SaltTag>;

/// SM3(Salt), the paper's ACK.
using ReceiptValue = engine::Digest;

/// A sender's secret, from which it derives its salts, so that it need not keep them.
using ReceiptKey = Secret<32, struct ReceiptKeyTag>;

/// A capsule holds the body's key, the salt and the hash that binds it to its place.
inline constexpr size_t kCapsulePlaintextSize =
    engine::Sm4Key::kSize + Salt::kSize + engine::Digest::kSize;
inline constexpr size_t kCapsuleSize = engine::kSm2Overhead + kCapsulePlaintextSize;

/// What precedes the message inside an SM2_DIRECT body: the header's hash and the salt.
inline constexpr size_t kDirectPrefixSize = engine::Digest::kSize + Salt::kSize;

/// A body's key encrypts once, so its nonce can be constant.
inline constexpr std::array<uint8_t, engine::kGcmNonceSize> kBodyNonce{};

}  // namespace smgate::envelope
