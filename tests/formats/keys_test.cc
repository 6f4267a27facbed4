#include "formats/keys.h"

#include <openssl/core_names.h>
#include <openssl/encoder.h>
#include <openssl/pkcs12.h>

#include "base/file.h"
#include "formats/internal/der.h"
#include "formats/internal/openssl.h"
#include "tests/formats/fixture.h"

namespace smgate::formats {
namespace {

using engine::KeyPair;
using OpenSslKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

Result<Key> key_in(const Bytes& input, const KeyOptions& options = {}) {
  return read_key(the_engine(), input, options);
}

Bytes key_file(const std::string& name) {
  return must(read_file(test::source_dir() / "tests/vectors/keys" / name));
}

KeyPair key_where(const std::function<bool(const KeyPair&)>& wanted) {
  return draw_until([] { return the_engine().generate_key(); }, wanted);
}

void expect_public(const Bytes& input, const engine::PublicKey& expected) {
  const Result<engine::PublicKey> key = read_public_key(the_engine(), input);
  ASSERT_TRUE(test::succeeded(key)) << input;
  EXPECT_EQ(to_hex(*key), to_hex(expected)) << input;
}

void expect_private(const Bytes& input, const KeyPair& expected, const KeyOptions& options = {}) {
  const Result<KeyPair> key = read_private_key(the_engine(), input, options);
  ASSERT_TRUE(test::succeeded(key)) << input;
  EXPECT_EQ(to_hex(key->private_key.expose()), to_hex(expected.private_key.expose())) << input;
  EXPECT_EQ(to_hex(key->public_key), to_hex(expected.public_key)) << input;
}

Bytes openssl_writes(const OpenSslKey& key, int selection, const char* type, const char* structure,
                     const char* cipher = nullptr) {
  OSSL_ENCODER_CTX* encoder =
      OSSL_ENCODER_CTX_new_for_pkey(key.get(), selection, type, structure, nullptr);
  if (cipher != nullptr) {
    OSSL_ENCODER_CTX_set_cipher(encoder, cipher, nullptr);
    OSSL_ENCODER_CTX_set_passphrase(encoder, ByteView("口令"sv).data(), "口令"sv.size());
  }
  uint8_t* data = nullptr;
  size_t size = 0;
  EXPECT_EQ(OSSL_ENCODER_to_data(encoder, &data, &size), 1) << structure;
  Bytes written = ByteView(data, size).copy();
  OPENSSL_free(data);
  OSSL_ENCODER_CTX_free(encoder);
  return written;
}

TEST(Keys, EveryFileOfTheVectorsGivesItsKeyInEverySpellingOrIsRefused) {
  for (const test::Vector& vector : test::load_vectors("keys.jsonl")) {
    const std::string& name = vector.text("file");
    SCOPED_TRACE(name);
    const Bytes file = key_file(name);
    if (vector.text("result") == "invalid") {
      const std::map<std::string, std::string> causes{{"p256", "P-256"},
                                                      {"rsa_", "RSA"},
                                                      {"off_", "not a point on the SM2 curve"},
                                                      {"scal", "out of range"}};
      EXPECT_TRUE(refused(key_in(file), reason::kBadKey, causes.at(name.substr(7, 4))));
      continue;
    }
    KeyOptions options;
    if (name.starts_with("encrypted")) {
      EXPECT_TRUE(refused(key_in(file), reason::kBadPassword, "protected by a password"));
      EXPECT_TRUE(refused(key_in(file, {"wrong"}), reason::kBadPassword, "is wrong"));
      options.password = vector.text("password");
    }
    for (const Bytes& input : name.ends_with(".der") ? spellings_of(file) : std::vector{file}) {
      const Key key = must(key_in(input, options));
      EXPECT_EQ(to_hex(key.public_key), vector.text("public_key"));
      ASSERT_EQ(key.private_key.has_value(), vector.text("kind") == "private");
      if (key.private_key) {
        EXPECT_EQ(to_hex(key.private_key->expose()), vector.text("private_key"));
        EXPECT_TRUE(refused(read_public_key(the_engine(), input), reason::kBadKey, "private key"));
      }
    }
  }
  EXPECT_EQ(ERR_peek_error(), 0);
}

TEST(Keys, FreshKeysFromOpenSslAreReadInEveryContainerAndOtherCurvesAreNamed) {
  for (const std::string curve : {"SM2", "secp256k1", "secp384r1"}) {
    for (const char* parameters : {"named_curve", "explicit"}) {
      SCOPED_TRACE(curve + " " + parameters);
      const OpenSslKey key(
          curve == "SM2" ? EVP_PKEY_Q_keygen(nullptr, nullptr, "SM2") : EVP_EC_gen(curve.c_str()),
          EVP_PKEY_free);
      std::array<uint8_t, 97> point{};
      EVP_PKEY_get_octet_string_param(key.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                      point.size(), nullptr);
      EVP_PKEY_set_utf8_string_param(key.get(), OSSL_PKEY_PARAM_EC_ENCODING, parameters);
      EVP_PKEY_set_utf8_string_param(key.get(), OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                                     "compressed");
      std::vector<Bytes> files;
      for (const char* type : {"PEM", "DER"}) {
        files.push_back(openssl_writes(key, EVP_PKEY_PUBLIC_KEY, type, "SubjectPublicKeyInfo"));
        for (const char* structure : {"PrivateKeyInfo", "type-specific"}) {
          for (const char* cipher : {"SM4-CBC", "DES-EDE3-CBC", "AES-128-CBC", ""}) {
            if (type == "DER"sv && structure != "PrivateKeyInfo"sv && *cipher != '\0') continue;
            files.push_back(openssl_writes(key, EVP_PKEY_KEYPAIR, type, structure,
                                           *cipher != '\0' ? cipher : nullptr));
          }
        }
      }
      for (const Bytes& file : files) {
        const Result<Key> read = key_in(file, {"口令"});
        if (curve == "SM2") {
          EXPECT_EQ(must(read).public_key, engine::PublicKey::prefix_of(point));
        } else {
          EXPECT_TRUE(refused(read, reason::kBadKey, curve));
        }
      }
    }
  }
  const OpenSslKey edwards(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  EXPECT_TRUE(refused(key_in(openssl_writes(edwards, EVP_PKEY_KEYPAIR, "PEM", "PrivateKeyInfo")),
                      reason::kBadKey, "ED25519"));
}

TEST(Keys, WhatIsWrittenIsReadBackWhateverByteTheKeyStartsWith) {
  for (const uint8_t first : {0x00, 0x02, 0x03, 0x04, 0x30, 0xff}) {
    const KeyPair secret =
        key_where([&](const auto& one) { return one.private_key.expose()[0] == first; });
    for (const auto form :
         {PrivateKeyForm::kPkcs8, PrivateKeyForm::kSec1, PrivateKeyForm::kScalar}) {
      for (const Bytes& input : spellings_of(write_private_key(secret, form))) {
        expect_private(input, secret);
      }
    }
    const auto point =
        key_where([&](const auto& one) { return one.public_key[1] == first; }).public_key;
    for (const auto form : {PublicKeyForm::kSpki, PublicKeyForm::kUncompressed,
                            PublicKeyForm::kBare, PublicKeyForm::kCompressed}) {
      for (const Bytes& input : spellings_of(write_public_key(point, form))) {
        expect_public(input, point);
      }
    }
  }
}

TEST(Keys, NumbersMayLoseLeadingZerosOrGainASignByte) {
  const auto as_java_writes = [](ByteView number) {
    const std::string hex = to_hex(number);
    return std::array{hex, hex.substr(hex.find_first_not_of('0')),
                      to_hex(der::integer(number)).substr(4)};
  };
  for (const uint8_t first : {0x00, 0x04, 0x80}) {
    const KeyPair key =
        key_where([&](const auto& one) { return one.private_key.expose()[0] == first; });
    for (const std::string& d : as_java_writes(key.private_key.expose())) expect_private(d, key);
    for (const size_t at : {1, 33}) {
      const auto point =
          key_where([&](const auto& one) { return one.public_key[at] == first; }).public_key;
      for (const std::string& x : as_java_writes(point.view().subspan(1, 32))) {
        for (const std::string& y : as_java_writes(point.view().last(32))) {
          for (const std::string prefix : {"", "04"}) {
            expect_public(std::string(prefix).append(x).append(y), point);
          }
        }
      }
    }
  }
}

TEST(Keys, AScalarInHexMaySpellOutText) {
  const KeyPair key = must(read_private_key(the_engine(), Bytes(64, '1')));
  EXPECT_EQ(key.private_key.expose().chars(), Bytes(32, '\x11'));
}

TEST(Keys, PemSurvivesBeingPastedAndBundled) {
  const KeyPair key = the_engine().generate_key();
  const std::string pem = to_pem(write_private_key(key, PrivateKeyForm::kPkcs8), "PRIVATE KEY");
  const Bytes certificate = key_file("certificate.pem");
  for (const Bytes& input :
       {replaced(pem, "\n", ""), replaced(pem, "\n", " "), replaced(pem, "\n", "\r"),
        replaced(pem, "\n", "\\n"), replaced(pem, "\n", " \n\n\t"), utf16_of_ascii(pem),
        "Bag Attributes\n  name: \xd5\xc5\xc8\xfd\n" + pem + "Regards", certificate + pem}) {
    expect_private(input, key);
  }
  expect_public(certificate + certificate, must(key_in(certificate)).public_key);
  EXPECT_TRUE(
      refused(read_public_key(the_engine(), certificate + pem), reason::kBadKey, "private"));
  EXPECT_TRUE(refused(key_in(pem + pem), reason::kBadKey, "more than one PRIVATE KEY"));
  EXPECT_TRUE(refused(key_in(pem.substr(0, 100)), reason::kBadKey, "no END line"));
}

TEST(Keys, WhatIsNotAnSm2KeyIsRefusedWithItsCause) {
  const KeyPair key = the_engine().generate_key();
  const KeyPair mismatched{key.private_key, the_engine().generate_key().public_key};
  engine::PublicKey off = key.public_key;
  off.back() ^= 1;
  const Bytes pkcs8 = write_private_key(key, PrivateKeyForm::kPkcs8);
  const std::pair<Bytes, std::string> cases[] = {
      {"", "empty"},
      {"this line has thirty-two bytes!\n", "not a key"},
      {"0123456789abcdeffedcba9876543210", "not a key"},  // An SM4 key.
      {Bytes(64, '0'), "out of range"},
      {Bytes(64, 'f'), "out of range"},
      {"fffffffeffffffffffffffffffffffff7203df6b21c6052b53bbf40939d54122", "out of range"},
      {"01" + to_hex(key.private_key.expose()), "out of range"},
      {to_hex(off), "not a point"},
      {to_hex(off).substr(2), "not a point"},
      {"02" + Bytes(64, 'f'), "not a point"},
      {write_private_key(mismatched, PrivateKeyForm::kSec1), "does not match"},
      {pkcs8 + '\0', "trailing bytes"},
      {pkcs8.substr(0, 100), "cut short"},
      {to_pem(pkcs8, "RSA PRIVATE KEY"), "RSA"},
      {to_pem(pkcs8, "PKCS7"), "no key"},
      {Bytes(kMaxKeyBytes + 1, 'a'), "too large"},
  };
  for (const auto& [input, cause] : cases) {
    EXPECT_TRUE(refused(key_in(input), reason::kBadKey, cause)) << cause;
  }
  EXPECT_TRUE(refused(read_private_key(the_engine(), key.public_key), reason::kBadKey, "public"));
}

TEST(Keys, EveryKindOfProtectionIsHeldToTheLimitOnItsCost) {
  const KeyPair key = the_engine().generate_key();
  const auto info = parse<PKCS8_PRIV_KEY_INFO>(write_private_key(key, PrivateKeyForm::kPkcs8),
                                               d2i_PKCS8_PRIV_KEY_INFO);
  for (X509_ALGOR* scheme :
       {PKCS5_pbe2_set_iv(EVP_sm4_cbc(), 2048, nullptr, 0, nullptr, NID_hmacWithSHA512),
        PKCS5_pbe2_set_scrypt(EVP_aes_256_cbc(), nullptr, 0, nullptr, 256, 8, 1),
        PKCS5_pbe_set(NID_pbe_WithSHA1And3_Key_TripleDES_CBC, 2048, nullptr, 0)}) {
    const Owned<X509_SIG> encrypted(PKCS8_set0_pbe("pw", 2, info.get(), scheme));
    const Bytes file = serialise(encrypted.get(), i2d_X509_SIG);
    expect_private(file, key, {"pw", 2048});
    EXPECT_TRUE(refused(key_in(file, {"pw", 2047}), reason::kBadKey, "the limit is 2047"));
  }
}

}  // namespace
}  // namespace smgate::formats
