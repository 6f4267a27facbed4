#include "tests/engine/sm2/oracle.h"

#include <openssl/asn1.h>
#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include <stdexcept>
#include <vector>

namespace smgate::test {
namespace {

using engine::cpu::sm2::U256;

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("An OpenSSL call failed.");
}

template <class T>
std::shared_ptr<T> own(T* object, void (*release)(T*)) {
  require(object != nullptr);
  return {object, release};
}

BN_CTX* context() {
  thread_local const auto shared = own(BN_CTX_new(), BN_CTX_free);
  return shared.get();
}

const EC_GROUP* group() {
  static const auto shared = own(EC_GROUP_new_by_curve_name(NID_sm2), EC_GROUP_free);
  return shared.get();
}

std::optional<CurvePoint> coordinates_of(ByteView encoded) {
  const auto point = own(EC_POINT_new(group()), EC_POINT_free);
  CurvePoint result;
  if (EC_POINT_oct2point(group(), point.get(), encoded.data(), encoded.size(), context()) != 1 ||
      EC_POINT_get_affine_coordinates(group(), point.get(), result.x.get(), result.y.get(),
                                      context()) != 1) {
    return std::nullopt;
  }
  return result;
}

std::shared_ptr<EVP_PKEY> import(const engine::PublicKey& key, const Integer* d = nullptr) {
  const auto builder = own(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, "SM2", 0);
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, key.data(), key.size());
  if (d != nullptr) OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_PRIV_KEY, d->get());
  const auto parameters = own(OSSL_PARAM_BLD_to_param(builder.get()), OSSL_PARAM_free);
  const auto importer = own(EVP_PKEY_CTX_new_from_name(nullptr, "SM2", nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* imported = nullptr;
  require(EVP_PKEY_fromdata_init(importer.get()) == 1);
  EVP_PKEY_fromdata(importer.get(), &imported, EVP_PKEY_KEYPAIR, parameters.get());
  return own(imported, EVP_PKEY_free);
}

std::shared_ptr<EVP_PKEY> import(const engine::KeyPair& key) {
  const Integer d = Integer::from_bytes(key.private_key.expose());
  return import(key.public_key, &d);
}

/// What signing and verifying both need.
struct SignatureContext {
  SignatureContext(std::shared_ptr<EVP_PKEY> signer, ByteView user_id) : key(std::move(signer)) {
    require(EVP_PKEY_CTX_set1_id(with_id.get(), user_id.data(), static_cast<int>(user_id.size())) ==
            1);
    EVP_MD_CTX_set_pkey_ctx(digest.get(), with_id.get());
  }

  std::shared_ptr<EVP_PKEY> key;
  std::shared_ptr<EVP_PKEY_CTX> with_id =
      own(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  std::shared_ptr<EVP_MD_CTX> digest = own(EVP_MD_CTX_new(), EVP_MD_CTX_free);
};

std::shared_ptr<ASN1_SEQUENCE_ANY> own_sequence(ASN1_SEQUENCE_ANY* sequence) {
  return {sequence, [](ASN1_SEQUENCE_ANY* owned) { sk_ASN1_TYPE_pop_free(owned, ASN1_TYPE_free); }};
}

/// A DER sequence of two integers, and then octet strings.
Bytes to_der(const std::vector<ByteView>& fields) {
  const auto sequence = own_sequence(sk_ASN1_TYPE_new_null());
  for (size_t i = 0; i < fields.size(); ++i) {
    ASN1_TYPE* element = ASN1_TYPE_new();
    if (i < 2) {
      const Integer number = Integer::from_bytes(fields[i]);
      ASN1_TYPE_set(element, V_ASN1_INTEGER, BN_to_ASN1_INTEGER(number.get(), nullptr));
    } else {
      ASN1_TYPE_set_octetstring(element, const_cast<uint8_t*>(fields[i].data()),
                                static_cast<int>(fields[i].size()));
    }
    sk_ASN1_TYPE_push(sequence.get(), element);
  }
  Bytes der(i2d_ASN1_SEQUENCE_ANY(sequence.get(), nullptr), '\0');
  uint8_t* cursor = writable(der).data();
  i2d_ASN1_SEQUENCE_ANY(sequence.get(), &cursor);
  return der;
}

/// The reverse of `to_der`, with the fields joined and the integers padded to 32 bytes.
std::optional<Bytes> from_der(ByteView der, int field_count) {
  const uint8_t* cursor = der.data();
  const auto sequence =
      own_sequence(d2i_ASN1_SEQUENCE_ANY(nullptr, &cursor, static_cast<long>(der.size())));
  if (sk_ASN1_TYPE_num(sequence.get()) != field_count) return std::nullopt;
  std::vector<ByteView> fields;
  Bytes joined;
  for (int i = 0; i < field_count; ++i) {
    const ASN1_TYPE* element = sk_ASN1_TYPE_value(sequence.get(), i);
    if (element->type != (i < 2 ? V_ASN1_INTEGER : V_ASN1_OCTET_STRING)) return std::nullopt;
    const ByteView field(element->value.asn1_string->data, element->value.asn1_string->length);
    if (i < 3 && field.size() > 32) return std::nullopt;
    if (i < 2) joined.append(32 - field.size(), '\0');
    joined += field.chars();
    fields.push_back(field);
  }
  if (ByteView(to_der(fields)) != der) return std::nullopt;
  return joined;
}

}  // namespace

Integer::Integer(int64_t value) : value_(own(BN_new(), BN_free)) {
  BN_set_word(get(), std::abs(value));
  BN_set_negative(get(), value < 0);
}

Integer::Integer(const U256& words) : Integer() {
  BN_lebin2bn(reinterpret_cast<const uint8_t*>(words.data()), sizeof words, get());
}

Integer Integer::from_bytes(ByteView big_endian) {
  Integer result;
  BN_bin2bn(big_endian.data(), static_cast<int>(big_endian.size()), result.get());
  return result;
}

Integer Integer::power_of_two(int exponent) {
  Integer result;
  BN_set_bit(result.get(), exponent);
  return result;
}

U256 Integer::words() const {
  U256 result{};
  require(BN_bn2lebinpad(get(), reinterpret_cast<uint8_t*>(result.data()), sizeof result) > 0);
  return result;
}

Bytes Integer::bytes() const {
  Bytes result(32, '\0');
  require(BN_bn2binpad(get(), writable(result).data(), 32) > 0);
  return result;
}

Integer Integer::inverse_mod(const Integer& modulus) const {
  Integer result;
  require(BN_mod_inverse(result.get(), get(), modulus.get(), context()) != nullptr);
  return result;
}

Integer operator+(const Integer& a, const Integer& b) {
  Integer result;
  require(BN_add(result.get(), a.get(), b.get()) == 1);
  return result;
}

Integer operator-(const Integer& a, const Integer& b) { return a + b * -1; }

Integer operator*(const Integer& a, const Integer& b) {
  Integer result;
  require(BN_mul(result.get(), a.get(), b.get(), context()) == 1);
  return result;
}

Integer operator%(const Integer& a, const Integer& modulus) {
  Integer result;
  require(BN_nnmod(result.get(), a.get(), modulus.get(), context()) == 1);
  return result;
}

bool operator==(const Integer& a, const Integer& b) { return BN_cmp(a.get(), b.get()) == 0; }

std::ostream& operator<<(std::ostream& out, const Integer& value) {
  return out << own<char>(BN_bn2hex(value.get()), [](char* hex) { OPENSSL_free(hex); }).get();
}

engine::PublicKey CurvePoint::encoded() const {
  return engine::PublicKey::prefix_of("\x04" + x.bytes() + y.bytes());
}

Bytes Seeded::bytes(size_t size) {
  Bytes result(size, '\0');
  for (char& byte : result) byte = static_cast<char>(generator_());
  return result;
}

Integer Seeded::scalar() { return Integer::from_bytes(bytes(40)) % (openssl::order() - 2) + 1; }

engine::KeyPair Seeded::key_pair() { return openssl::key_pair(scalar()); }

namespace openssl {

Integer prime() {
  Integer result;
  BN_copy(result.get(), EC_GROUP_get0_field(group()));
  return result;
}

Integer order() {
  Integer result;
  BN_copy(result.get(), EC_GROUP_get0_order(group()));
  return result;
}

CurvePoint multiply_base(const Integer& k) {
  const auto point = own(EC_POINT_new(group()), EC_POINT_free);
  require(EC_POINT_mul(group(), point.get(), (k % order()).get(), nullptr, nullptr, context()) ==
          1);
  CurvePoint result;
  if (EC_POINT_is_at_infinity(group(), point.get()) == 1) return result;
  require(EC_POINT_get_affine_coordinates(group(), point.get(), result.x.get(), result.y.get(),
                                          context()) == 1);
  return result;
}

std::optional<CurvePoint> point_at(const Integer& x) { return coordinates_of("\x02" + x.bytes()); }

std::optional<Bytes> decompress(ByteView point) {
  const std::optional<CurvePoint> coordinates = coordinates_of(point);
  if (!coordinates) return std::nullopt;
  return coordinates->encoded().copy();
}

engine::KeyPair key_pair(const Integer& d) {
  return {engine::PrivateKey::prefix_of(d.bytes()), multiply_base(d).encoded()};
}

Bytes encrypt(const engine::PublicKey& key, ByteView plaintext) {
  const auto cipher = own(EVP_PKEY_CTX_new(import(key).get(), nullptr), EVP_PKEY_CTX_free);
  Bytes der(plaintext.size() + 128, '\0');
  size_t size = der.size();
  require(EVP_PKEY_encrypt_init(cipher.get()) == 1);
  do {  // Until the key stream is not all zero, as the standard asks.
    size = der.size();
    require(EVP_PKEY_encrypt(cipher.get(), writable(der).data(), &size, plaintext.data(),
                             plaintext.size()) == 1);
  } while (ByteView(der).first(size).last(plaintext.size()) == plaintext);
  return ciphertext_from_der(ByteView(der).first(size)).value();
}

std::optional<Bytes> decrypt(const engine::KeyPair& key, ByteView ciphertext) {
  if (ciphertext[0] != 4) return std::nullopt;
  const Bytes der = to_der({ciphertext.subspan(1, 32), ciphertext.subspan(33, 32),
                            ciphertext.subspan(65, 32), ciphertext.subspan(97)});
  const auto cipher = own(EVP_PKEY_CTX_new(import(key).get(), nullptr), EVP_PKEY_CTX_free);
  Bytes plaintext(der.size(), '\0');
  size_t size = plaintext.size();
  require(EVP_PKEY_decrypt_init(cipher.get()) == 1);
  if (EVP_PKEY_decrypt(cipher.get(), writable(plaintext).data(), &size, ByteView(der).data(),
                       der.size()) != 1) {
    return std::nullopt;
  }
  return plaintext.substr(0, size);
}

engine::Signature sign(const engine::KeyPair& key, ByteView message, ByteView user_id) {
  const SignatureContext signer(import(key), user_id);
  std::array<uint8_t, 72> der{};
  size_t size = der.size();
  require(EVP_DigestSignInit(signer.digest.get(), nullptr, EVP_sm3(), nullptr, signer.key.get()) ==
          1);
  require(EVP_DigestSign(signer.digest.get(), der.data(), &size, message.data(), message.size()) ==
          1);
  return signature_from_der({der.data(), size}).value();
}

bool verify(const engine::PublicKey& key, ByteView message, ByteView user_id,
            const engine::Signature& signature) {
  const SignatureContext signer(import(key), user_id);
  const Bytes der = to_der({signature.view().first(32), signature.view().last(32)});
  require(EVP_DigestVerifyInit(signer.digest.get(), nullptr, EVP_sm3(), nullptr,
                               signer.key.get()) == 1);
  return EVP_DigestVerify(signer.digest.get(), ByteView(der).data(), der.size(), message.data(),
                          message.size()) == 1;
}

std::optional<Bytes> ciphertext_from_der(ByteView der) {
  const std::optional<Bytes> fields = from_der(der, 4);
  if (!fields) return std::nullopt;
  return "\x04" + *fields;
}

std::optional<engine::Signature> signature_from_der(ByteView der) {
  const std::optional<Bytes> fields = from_der(der, 2);
  if (!fields) return std::nullopt;
  return engine::Signature::from(*fields);
}

}  // namespace openssl
}  // namespace smgate::test
