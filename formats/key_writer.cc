#include <openssl/pkcs12.h>

#include "base/reasons.h"
#include "formats/internal/curve.h"
#include "formats/internal/der.h"
#include "formats/internal/openssl.h"
#include "formats/keys.h"
#include "formats/wiped.h"

namespace smgate::formats {
namespace {

/// OWASP's figure for PBKDF2 with HMAC-SHA256.
constexpr int kIterations = 600'000;
constexpr int kSaltSize = 16;

Bytes oid_of(int nid) { return serialise(OBJ_nid2obj(nid), i2d_ASN1_OBJECT); }

Bytes sm2_algorithm() {
  return der::element(der::kSequence, oid_of(NID_X9_62_id_ecPublicKey) + oid_of(NID_sm2));
}

Bytes as_bit_string(const engine::PublicKey& key) {
  return der::element(der::kBitString, '\0' + key.copy());
}

/// SEQUENCE { version, `before`, OCTET STRING `secret`, `after` }, leaving no copy of the secret.
Bytes around_secret(uint8_t version, ByteView before, ByteView secret, ByteView after) {
  const Wiped octets = der::element(der::kOctetString, secret);
  ByteWriter fields(3 + before.size() + octets->size() + after.size());
  fields.raw(der::integer(std::array{version})).raw(before).raw(*octets).raw(after);
  return der::element(der::kSequence, *Wiped(fields.take()));
}

}  // namespace

Bytes write_public_key(const engine::PublicKey& key, PublicKeyForm form) {
  if (form == PublicKeyForm::kBare) return write_point(key, PointForm::kBare);
  if (form == PublicKeyForm::kCompressed) return write_point(key, PointForm::kCompressed);
  if (form == PublicKeyForm::kUncompressed) return key.copy();
  return der::element(der::kSequence, sm2_algorithm() + as_bit_string(key));
}

Bytes write_private_key(const engine::KeyPair& key, PrivateKeyForm form) {
  const ByteView scalar = key.private_key.expose();
  if (form == PrivateKeyForm::kScalar) return scalar.copy();
  const Bytes point = der::element(der::kField1, as_bit_string(key.public_key));
  if (form == PrivateKeyForm::kSec1) {
    return around_secret(1, {}, scalar, der::element(der::kField0, oid_of(NID_sm2)) + point);
  }
  return around_secret(0, sm2_algorithm(), *Wiped(around_secret(1, {}, scalar, point)), {});
}

Result<Bytes> write_private_key(const engine::KeyPair& key, std::string_view password) {
  if (password.empty()) return reason::kBadPassword("The new password is empty. Choose one.");
  const OpenSslErrorScope errors;
  const Wiped plain = write_private_key(key, PrivateKeyForm::kPkcs8);
  const auto info = parse<PKCS8_PRIV_KEY_INFO>(*plain, d2i_PKCS8_PRIV_KEY_INFO);
  const Owned<X509_SIG> encrypted(PKCS8_encrypt(NID_hmacWithSHA256, EVP_aes_256_cbc(),
                                                password.data(), static_cast<int>(password.size()),
                                                nullptr, kSaltSize, kIterations, info.get()));
  if (!encrypted) return reason::kBadKey("OpenSSL could not encrypt the key with AES-256-CBC.");
  return serialise(encrypted.get(), i2d_X509_SIG);
}

}  // namespace smgate::formats
