#pragma once

// SM2 ciphertexts as other libraries write them. The strict form is the engine's: C1 || C3 || C2,
// with C1 as 04 || x || y. Thread-safe.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "formats/encoding.h"

namespace smgate::formats {

enum class Layout {
  kDer,  ///< GB/T 35276: SEQUENCE { x, y, C3, C2 }.
  kC1C3C2,
  kC1C2C3,
  kDerC1C2C3,  ///< SEQUENCE { x, y, C2, C3 }. Asking to read kDer admits it too.
  kSdf,        ///< The ECCCipher structure of hardware modules.
};

/// How C1 is written in kC1C3C2 and kC1C2C3: 04 || x || y, x || y, or 02 or 03 || x.
enum class PointForm { kUncompressed, kBare, kCompressed };

struct CiphertextForm {
  Layout layout = Layout::kDer;
  PointForm c1 = PointForm::kUncompressed;
  Encoding encoding = Encoding::kBinary;

  bool operator==(const CiphertextForm&) const = default;
};

/// "der", "c1c3c2", "c1c2c3", "der-c1c2c3" or "sdf".
std::string_view name_of(Layout layout);
/// "uncompressed", "bare" or "compressed".
std::string_view name_of(PointForm form);
/// For people: "c1c2c3 with a bare C1, hex".
std::string describe(const CiphertextForm& form);

struct Reading {
  Bytes strict;
  CiphertextForm form;
};

/// The one or two ways to read `input`, likelier first. The curve equation has settled where C1 is;
/// only decryption can settle where C3 is. With no `layout` any will do. Fails with BAD_CIPHERTEXT.
Result<std::vector<Reading>> read_ciphertext(const engine::Engine& engine, ByteView input,
                                             std::optional<Layout> layout = {});

/// `strict` is what the engine's `encrypt` gave.
Bytes write_ciphertext(ByteView strict, const CiphertextForm& form);

struct Encryption {
  const engine::PublicKey* key = nullptr;
  ByteView plaintext{};
  CiphertextForm form{};
};

/// One result for each, in order. An empty plaintext is BAD_REQUEST.
std::vector<Result<Bytes>> encrypt(const engine::Engine& engine, std::span<const Encryption> batch);

struct Decryption {
  const engine::PrivateKey* key = nullptr;
  ByteView ciphertext{};
  std::optional<Layout> layout{};  ///< Naming kC1C2C3 saves trying kC1C3C2 first.
};

struct Decrypted {
  Bytes plaintext;
  CiphertextForm form;
};

/// One result for each, in order. BAD_CIPHERTEXT tells only what anyone can see without the key.
/// Every failure that depends on the key is the same CANNOT_OPEN.
std::vector<Result<Decrypted>> decrypt(const engine::Engine& engine,
                                       std::span<const Decryption> batch);

}  // namespace smgate::formats
