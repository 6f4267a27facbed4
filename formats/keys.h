#pragma once

// SM2 keys as other libraries and people write them; docs/formats.md lists the forms. A key that is
// refused gives BAD_KEY, or BAD_PASSWORD if its password is missing or wrong. Thread-safe.

#include <optional>
#include <string>

#include "base/result.h"
#include "engine/engine.h"
#include "formats/encoding.h"

namespace smgate::formats {

/// Room for a key and its chain of certificates.
inline constexpr size_t kMaxKeyBytes = size_t{64} << 10;

struct KeyOptions {
  std::optional<std::string_view> password{};
  /// The key's author picks the cost of trying a password, so a server should lower this. A million
  /// take about a second, and admit the 600,000 of `write_private_key`.
  uint64_t max_kdf_iterations = 10'000'000;
};

struct Key {
  engine::PublicKey public_key{};  ///< On the curve.
  std::optional<engine::PrivateKey> private_key;
  std::string form;  ///< For people: "PKCS#8, PEM".
};

/// A private key, a public key or a certificate, in any form.
Result<Key> read_key(const engine::Engine& engine, ByteView input, const KeyOptions& options = {});

/// Refuses a private key, which should not have left its owner. It never runs a KDF.
Result<engine::PublicKey> read_public_key(const engine::Engine& engine, ByteView input);

Result<engine::KeyPair> read_private_key(const engine::Engine& engine, ByteView input,
                                         const KeyOptions& options = {});

enum class PublicKeyForm { kSpki, kUncompressed, kBare, kCompressed };
enum class PrivateKeyForm { kPkcs8, kSec1, kScalar };

/// DER, or the point's bytes.
Bytes write_public_key(const engine::PublicKey& key, PublicKeyForm form);
/// DER, or the scalar's 32 bytes.
Bytes write_private_key(const engine::KeyPair& key, PrivateKeyForm form);
/// PKCS#8 under PBES2 with HMAC-SHA256 and AES-256-CBC, which every library reads, as DER.
Result<Bytes> write_private_key(const engine::KeyPair& key, std::string_view password);

/// `label` is what follows BEGIN, such as "PUBLIC KEY".
std::string to_pem(ByteView der, std::string_view label);

}  // namespace smgate::formats
