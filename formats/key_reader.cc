// A key's form is told by its structure and by the curve equation. A PEM label only picks the
// block.

#include <span>

#include "base/encoding.h"
#include "base/reasons.h"
#include "formats/internal/curve.h"
#include "formats/internal/der.h"
#include "formats/internal/openssl.h"
#include "formats/internal/passwords.h"
#include "formats/keys.h"

namespace smgate::formats {
namespace {

using namespace std::literals;
using engine::Engine;

/// A number loses five leading zero bytes once in 2^40 keys. Anything shorter is something else,
/// such as an SM4 key.
constexpr size_t kShortestNumber = kNumberSize - 4;
/// The length in bits that opens a hardware module's key, as a little-endian word.
constexpr std::string_view kSdfBits = "\0\1\0\0"sv;

Error damaged_key(const std::string& structure) {
  return reason::kBadKey("The " + structure + " is damaged. Copy or export it again.");
}

Error off_the_curve() {
  return reason::kBadKey(
      "The public key is not a point on the SM2 curve. It is mistyped, or from another curve.");
}

Result<Key> with_form(Result<Key> key, std::string_view outer) {
  if (key) key->form += (key->form.empty() ? "" : ", ") + std::string(outer);
  return key;
}

Result<Key> from_scalar(const Engine& engine, ByteView number, std::string form) {
  engine::PrivateKey scalar;
  const bool fits = store_number(number, scalar.expose_for_writing());
  engine::PublicKeyJob job{.private_key = &scalar};
  engine.derive_public_keys(std::span(&job, 1));
  if (!fits || job.outcome != engine::Outcome::kOk) {
    return reason::kBadKey(
        "The private key is out of range: an SM2 scalar lies from 1 to n - 2. Make a new key.");
  }
  return Key{job.public_key, scalar, std::move(form)};
}

std::optional<engine::PublicKey> point_in_bit_string(const Engine& engine, ByteView bits) {
  if (bits.empty() || bits.front() != 0) return std::nullopt;
  for (const PointForm form :
       {PointForm::kUncompressed, PointForm::kCompressed, PointForm::kBare}) {
    if (auto point = read_point(engine, bits.subspan(1), form)) return point;
  }
  return std::nullopt;
}

Result<Key> from_sec1(const Engine& engine, ByteView der, std::string form) {
  der::Reader fields = der::Reader(der).enter();
  fields.count();
  const ByteView scalar = fields.read(der::kOctetString);
  if (fields.next_is(der::kField0)) SMGATE_TRY(check_curve(fields.read(der::kField0)));
  std::optional<ByteView> point;
  if (fields.next_is(der::kField1)) point = fields.enter(der::kField1).read(der::kBitString);
  if (!fields.finished() || !der::is_sequence(der)) return damaged_key("private key");

  SMGATE_ASSIGN(Key key, from_scalar(engine, scalar, std::move(form)));
  if (point && point_in_bit_string(engine, *point) != key.public_key) {
    return reason::kBadKey(
        "The private key does not match the public key stored with it. It is damaged, or from "
        "another curve.");
  }
  return key;
}

Result<Key> from_pkcs8(const Engine& engine, ByteView der, std::string form) {
  const auto info = parse<PKCS8_PRIV_KEY_INFO>(der, d2i_PKCS8_PRIV_KEY_INFO);
  const uint8_t* inner = nullptr;
  int size = 0;
  const X509_ALGOR* algorithm = nullptr;
  if (!info || PKCS8_pkey_get0(nullptr, &inner, &size, &algorithm, info.get()) != 1) {
    return damaged_key("PKCS#8 key");
  }
  const Bytes identifier = serialise(algorithm, i2d_X509_ALGOR);
  SMGATE_TRY(check_algorithm(der::Reader(identifier).read(der::kSequence)));
  return from_sec1(engine, ByteView(inner, static_cast<size_t>(size)), std::move(form));
}

Result<Key> from_spki(const Engine& engine, ByteView der, std::string form) {
  der::Reader fields = der::Reader(der).enter();
  const ByteView algorithm = fields.read(der::kSequence);
  const ByteView bits = fields.read(der::kBitString);
  if (!fields.finished()) return damaged_key("public key");
  SMGATE_TRY(check_algorithm(algorithm));
  const std::optional<engine::PublicKey> point = point_in_bit_string(engine, bits);
  if (!point) return off_the_curve();
  return Key{*point, std::nullopt, std::move(form)};
}

Result<Key> from_certificate(const Engine& engine, ByteView der) {
  if (const auto certificate = parse<X509>(der, d2i_X509)) {
    return from_spki(engine, serialise(X509_get_X509_PUBKEY(certificate.get()), i2d_X509_PUBKEY),
                     "X.509 certificate");
  }
  if (const auto request = parse<X509_REQ>(der, d2i_X509_REQ)) {
    return from_spki(engine, serialise(X509_REQ_get_X509_PUBKEY(request.get()), i2d_X509_PUBKEY),
                     "certificate request");
  }
  return damaged_key("certificate");
}

Result<Key> from_der(const Engine& engine, ByteView der, const KeyOptions& options) {
  if (!der::is_sequence(der)) {
    return reason::kBadKey("The key's DER is cut short or has trailing bytes. Copy it again.");
  }
  der::Reader fields = der::Reader(der).enter();
  if (fields.next_is(der::kInteger)) {
    const uint64_t version = fields.count();
    if (fields.next_is(der::kOctetString)) return from_sec1(engine, der, "SEC1");
    if (fields.next_is(der::kInteger)) {
      return reason::kBadKey(
          "This is a list of numbers, such as an RSA or DSA key or a signature, not an SM2 key.");
    }
    if (version != 3) return from_pkcs8(engine, der, "PKCS#8");
    return reason::kBadKey(
        "This is a PKCS#12 bundle. Take its key out with `openssl pkcs12 -nocerts -in FILE`.");
  }
  fields.read(der::kSequence);
  if (fields.next_is(der::kBitString)) return from_spki(engine, der, "SPKI");
  if (fields.next_is(der::kSequence)) return from_certificate(engine, der);
  if (!fields.next_is(der::kOctetString)) {
    return reason::kBadKey("This DER is not PKCS#8, SEC1, SPKI or X.509.");
  }
  SMGATE_ASSIGN(const Wiped opened, open_encrypted_pkcs8(der, options));
  return from_pkcs8(engine, *opened, "encrypted PKCS#8");
}

/// The private key, or else the public key, or else the first certificate, which is a chain's own.
Result<const PemBlock*> choose_block(std::span<const PemBlock> blocks) {
  for (const std::string kind : {"PRIVATE KEY", "PUBLIC KEY"}) {
    const auto is_kind = [&](const auto& block) { return block.label.ends_with(kind); };
    if (std::ranges::count_if(blocks, is_kind) > 1) {
      return reason::kBadKey("There is more than one " + kind + " block. Keep the one you mean.");
    }
    if (const auto found = std::ranges::find_if(blocks, is_kind); found != blocks.end()) {
      return &*found;
    }
  }
  for (const PemBlock& block : blocks) {
    if (block.label.find("CERTIFICATE") != std::string::npos) return &block;
  }
  return reason::kBadKey("The PEM holds " + blocks.front().label + ", but no key or certificate.");
}

Result<Key> from_pem(const Engine& engine, std::span<const PemBlock> blocks,
                     const KeyOptions& options) {
  SMGATE_ASSIGN(const PemBlock* block, choose_block(blocks));
  for (const std::string kind : {"RSA", "DSA", "OPENSSH"}) {
    if (block->label.starts_with(kind)) return reason::kBadKey("The key is " + kind + ", not SM2.");
  }
  for (const PemBlock& other : blocks) {
    if (other.label == "EC PARAMETERS") SMGATE_TRY(check_curve(*other.der));
  }
  if (block->dek_info.empty()) return from_der(engine, *block->der, options);
  SMGATE_ASSIGN(const Wiped opened, open_encrypted_pem(*block, options));
  return with_form(from_der(engine, *opened, {}), "encrypted");
}

/// x and y, after 04 or not, where each may have lost leading zero digits or gained a sign byte.
std::optional<engine::PublicKey> split_coordinates(const Engine& engine, ByteView bytes) {
  const auto fits = [](size_t digits) {
    return digits >= 2 * kShortestNumber && digits <= 2 * (kNumberSize + 1);
  };
  const auto number = [](std::string_view digits) {
    return from_hex(std::string(digits.size() % 2, '0').append(digits)).value();
  };
  const Wiped hex = to_hex(bytes);
  // An odd number of digits has had a zero put in front.
  for (const std::string_view prefix : {"", "0", "04", "004"}) {
    if (!hex->starts_with(prefix)) continue;
    const std::string_view digits = std::string_view(*hex).substr(prefix.size());
    for (size_t split = 0; split < digits.size(); ++split) {
      if (!fits(split) || !fits(digits.size() - split)) continue;
      auto point = point_at(engine, number(digits.substr(0, split)), number(digits.substr(split)));
      if (point) return point;
    }
  }
  return std::nullopt;
}

std::optional<Key> from_point(const Engine& engine, ByteView bytes) {
  for (const PointForm form :
       {PointForm::kUncompressed, PointForm::kBare, PointForm::kCompressed}) {
    if (const auto point = read_point(engine, bytes, form)) {
      return Key{*point, std::nullopt, std::string(name_of(form)) + " point"};
    }
  }
  if (bytes.size() < 2 * kShortestNumber || bytes.size() > 2 * kNumberSize + 3) return std::nullopt;
  const auto point = split_coordinates(engine, bytes);
  if (!point) return std::nullopt;
  return Key{*point, std::nullopt, "point with uneven coordinates"};
}

Result<Key> from_sdf(const Engine& engine, ByteView numbers) {
  if (numbers.size() == kSdfNumberSize) return from_scalar(engine, numbers, "SDF structure");
  const auto point = point_at(engine, numbers.first(kSdfNumberSize), numbers.last(kSdfNumberSize));
  if (!point) return off_the_curve();
  return Key{*point, std::nullopt, "SDF structure"};
}

Result<Key> from_bytes(const Engine& engine, ByteView bytes, bool is_prose,
                       const KeyOptions& options) {
  if (std::optional<Key> key = from_point(engine, bytes)) return *std::move(key);
  const size_t size = bytes.size();
  if (size >= kShortestNumber && size <= kNumberSize + 1 && !is_prose) {
    if (size > kNumberSize && (bytes.front() == 2 || bytes.front() == 3)) return off_the_curve();
    return from_scalar(engine, bytes, "scalar");
  }
  if (bytes.chars().starts_with(kSdfBits) &&
      (size == kSdfBits.size() + kSdfNumberSize || size == kSdfBits.size() + 2 * kSdfNumberSize)) {
    return from_sdf(engine, bytes.subspan(kSdfBits.size()));
  }
  const bool has_a_points_size = size == 2 * kNumberSize || size == 2 * kNumberSize + 1;
  if (has_a_points_size && !is_prose && !der::is_sequence(bytes)) return off_the_curve();
  if (der::Reader(bytes).next_is(der::kSequence)) return from_der(engine, bytes, options);
  return reason::kBadKey(
      std::string(size == 0 ? "The key is empty." : "This is not a key in any known form.") +
      " Give PEM, DER, base64, or the hex of a 32-byte private key or of a point.");
}

}  // namespace

Result<Key> read_key(const Engine& engine, ByteView input, const KeyOptions& options) {
  if (input.size() > kMaxKeyBytes) return reason::kBadKey("This is too large to be a key.");
  const OpenSslErrorScope errors;
  // PEM inside a certificate's fields must not stand in for the certificate's own key.
  if (!der::is_sequence(input)) {
    SMGATE_ASSIGN(const std::vector<PemBlock> blocks, read_pem(input));
    if (!blocks.empty()) return with_form(from_pem(engine, blocks, options), "PEM");
  }
  Decoded decoded = decode(input);
  const Wiped bytes = std::move(decoded.bytes);
  const bool is_prose = decoded.encoding == Encoding::kBinary &&
                        std::ranges::all_of(input, [](uint8_t c) { return c >= '\t' && c <= '~'; });
  return with_form(from_bytes(engine, *bytes, is_prose, options), name_of(decoded.encoding));
}

Result<engine::PublicKey> read_public_key(const Engine& engine, ByteView input) {
  const Result<Key> key = read_key(engine, input);
  if (key ? key->private_key.has_value() : key.error().is(reason::kBadPassword)) {
    return reason::kBadKey(
        "This is a private key, or only half of a public one. Give the public key, which "
        "`smgate key convert --public` writes.");
  }
  SMGATE_TRY(key);
  return key->public_key;
}

Result<engine::KeyPair> read_private_key(const Engine& engine, ByteView input,
                                         const KeyOptions& options) {
  SMGATE_ASSIGN(const Key key, read_key(engine, input, options));
  if (!key.private_key) {
    return reason::kBadKey("This is a public key (" + key.form + "). Give the private key.");
  }
  return engine::KeyPair{*key.private_key, key.public_key};
}

}  // namespace smgate::formats
