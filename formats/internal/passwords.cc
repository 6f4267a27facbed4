// OpenSSL runs every KDF and cipher. PBES2's parameters are read here, because OpenSSL 3.0 neither
// bounds their cost nor knows the OIDs of HMAC-SM3.

#include "formats/internal/passwords.h"

#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include "base/reasons.h"
#include "formats/internal/der.h"
#include "formats/internal/openssl.h"

namespace smgate::formats {
namespace {

constexpr uint64_t kMaxScryptMemory = uint64_t{65} << 20;

// The second of each pair is from GM/T 0091.
bool is_pbes2(std::string_view oid) {
  return oid == "1.2.840.113549.1.5.13" || oid == "1.2.156.10197.6.4.1.5.2";
}
bool is_pbkdf2(std::string_view oid) {
  return oid == "1.2.840.113549.1.5.12" || oid == "1.2.156.10197.6.4.1.5.1";
}

Error no_password() { return reason::kBadPassword("The key is protected by a password. Give it."); }

Error damaged_protection() {
  return reason::kBadKey("The parameters that protect the key are damaged. Export it again.");
}

Error unknown_protection(const std::string& what) {
  return reason::kBadKey("The key is protected with " + what +
                         ", which cannot be read here. Export it again with AES-CBC or SM4-CBC.");
}

Status check_cost(uint64_t iterations, const KeyOptions& options) {
  const uint64_t most = std::min<uint64_t>(options.max_kdf_iterations, INT32_MAX);
  if (iterations == 0) return damaged_protection();
  if (iterations <= most) return {};
  return reason::kBadKey("Trying the key's password would take " + std::to_string(iterations) +
                         " iterations, and the limit is " + std::to_string(most) +
                         ". Export it again with fewer.");
}

/// A wrong password gives good padding once in 256 tries, but next to never good DER.
Result<Wiped> if_der(std::optional<Bytes> plaintext) {
  Wiped opened = std::move(plaintext).value_or(Bytes());
  if (der::is_sequence(*opened)) return opened;
  return reason::kBadPassword("The password is wrong, or the key is damaged.");
}

const EVP_MD* digest_of_hmac(const std::string& oid) {
  if (oid == "1.2.156.10197.1.401.2" || oid == "1.2.156.10197.1.401.3.1") return EVP_sm3();
  int digest = NID_undef;
  EVP_PBE_find(EVP_PBE_TYPE_PRF, OBJ_txt2nid(oid.c_str()), nullptr, &digest, nullptr);
  return EVP_get_digestbynid(digest);
}

Status run_pbkdf2(der::Reader parameters, const KeyOptions& options, MutableByteView key) {
  const ByteView salt = parameters.read(der::kOctetString);
  const uint64_t iterations = parameters.count();
  if (parameters.next_is(der::kInteger)) parameters.count();  // The cipher fixes the key's length.
  const std::string hmac =
      parameters.next_is(der::kSequence) ? parameters.enter().oid() : "hmacWithSHA1";
  if (!parameters.finished() || hmac.empty()) return damaged_protection();
  SMGATE_TRY(check_cost(iterations, options));
  const EVP_MD* digest = digest_of_hmac(hmac);
  if (digest == nullptr ||
      PKCS5_PBKDF2_HMAC(options.password->data(), static_cast<int>(options.password->size()),
                        salt.data(), static_cast<int>(salt.size()), static_cast<int>(iterations),
                        digest, static_cast<int>(key.size()), key.data()) != 1) {
    return unknown_protection(name_of_oid(hmac));
  }
  return {};
}

Status run_scrypt(der::Reader parameters, const KeyOptions& options, MutableByteView key) {
  const ByteView salt = parameters.read(der::kOctetString);
  const uint64_t n = parameters.count();
  const uint64_t r = parameters.count();
  const uint64_t p = parameters.count();
  // These bounds keep the product from overflowing, and the hashing of a long salt cheap.
  if (!parameters.ok() || n > UINT32_MAX || r > 1024 || p > 1024 || salt.size() > 64) {
    return damaged_protection();
  }
  SMGATE_TRY(check_cost(std::max<uint64_t>(n, 16) * r * p, options));
  if (EVP_PBE_scrypt(options.password->data(), options.password->size(), salt.data(), salt.size(),
                     n, r, p, kMaxScryptMemory, key.data(), key.size()) != 1) {
    return unknown_protection("an scrypt that is invalid or needs over 64 MiB");
  }
  return {};
}

Result<Wiped> open_pbes2(der::Reader parameters, ByteView ciphertext, const KeyOptions& options) {
  der::Reader kdf = parameters.enter();
  der::Reader scheme = parameters.enter();
  const std::string kdf_oid = kdf.oid();
  const std::string cipher_oid = scheme.oid();
  if (!kdf.ok() || !scheme.ok()) return damaged_protection();

  const Owned<EVP_CIPHER> cipher(EVP_CIPHER_fetch(nullptr, cipher_oid.c_str(), nullptr));
  const int mode = cipher ? EVP_CIPHER_get_mode(cipher.get()) : 0;
  if (mode != EVP_CIPH_CBC_MODE && mode != EVP_CIPH_ECB_MODE) {
    return unknown_protection(name_of_oid(cipher_oid));
  }
  const ByteView iv = mode == EVP_CIPH_CBC_MODE ? scheme.read(der::kOctetString) : ByteView();
  if (std::cmp_not_equal(iv.size(), EVP_CIPHER_get_iv_length(cipher.get()))) {
    return damaged_protection();
  }

  Wiped key = Bytes(static_cast<size_t>(EVP_CIPHER_get_key_length(cipher.get())), '\0');
  if (is_pbkdf2(kdf_oid)) {
    SMGATE_TRY(run_pbkdf2(kdf.enter(), options, writable(*key)));
  } else if (OBJ_txt2nid(kdf_oid.c_str()) == NID_id_scrypt) {
    SMGATE_TRY(run_scrypt(kdf.enter(), options, writable(*key)));
  } else {
    return unknown_protection(name_of_oid(kdf_oid));
  }
  return if_der(decrypt_padded(cipher.get(), *key, iv, ciphertext));
}

/// The schemes of PKCS#12 and PBES1, whose parameters are a salt and a count.
Result<Wiped> open_pbe(const std::string& oid, der::Reader parameters, ByteView whole,
                       const KeyOptions& options) {
  int cipher_nid = NID_undef;
  EVP_PBE_find(EVP_PBE_TYPE_OUTER, OBJ_txt2nid(oid.c_str()), &cipher_nid, nullptr, nullptr);
  const Owned<EVP_CIPHER> cipher(
      cipher_nid > 0 ? EVP_CIPHER_fetch(nullptr, OBJ_nid2sn(cipher_nid), nullptr) : nullptr);
  if (!cipher) return unknown_protection(name_of_oid(oid));
  parameters.read(der::kOctetString);
  const uint64_t iterations = parameters.count();
  const Owned<X509_SIG> encrypted = parse<X509_SIG>(whole, d2i_X509_SIG);
  if (!parameters.finished() || !encrypted) return damaged_protection();
  SMGATE_TRY(check_cost(iterations, options));
  const Owned<PKCS8_PRIV_KEY_INFO> info(PKCS8_decrypt(encrypted.get(), options.password->data(),
                                                      static_cast<int>(options.password->size())));
  return if_der(info ? serialise(info.get(), i2d_PKCS8_PRIV_KEY_INFO) : Bytes());
}

int copy_password(char* out, int room, int /*writing*/, void* password) {
  const std::string_view text = *static_cast<std::string_view*>(password);
  if (std::cmp_greater(text.size(), room)) return -1;
  return static_cast<int>(text.copy(out, text.size()));
}

}  // namespace

Result<Wiped> open_encrypted_pkcs8(ByteView der, const KeyOptions& options) {
  der::Reader fields = der::Reader(der).enter();
  der::Reader algorithm = fields.enter();
  const ByteView ciphertext = fields.read(der::kOctetString);
  const std::string oid = algorithm.oid();
  if (!fields.finished() || !algorithm.ok()) return damaged_protection();
  if (!options.password) return no_password();
  return is_pbes2(oid) ? open_pbes2(algorithm.enter(), ciphertext, options)
                       : open_pbe(oid, algorithm.enter(), der, options);
}

Result<Wiped> open_encrypted_pem(const PemBlock& block, const KeyOptions& options) {
  if (!options.password) return no_password();
  std::string headers = "Proc-Type: 4,ENCRYPTED\nDEK-Info: " + block.dek_info + "\n";
  EVP_CIPHER_INFO cipher{};
  if (PEM_get_EVP_CIPHER_INFO(headers.data(), &cipher) != 1 ||
      EVP_CIPHER_get_mode(cipher.cipher) != EVP_CIPH_CBC_MODE ||
      !Owned<EVP_CIPHER>(EVP_CIPHER_fetch(nullptr, EVP_CIPHER_get0_name(cipher.cipher), nullptr))) {
    return unknown_protection("the cipher that its DEK-Info line names");
  }
  Wiped content = Bytes(*block.der);
  std::string_view password = *options.password;
  auto size = static_cast<long>(content->size());
  if (PEM_do_header(&cipher, writable(*content).data(), &size, copy_password, &password) != 1) {
    return if_der(std::nullopt);
  }
  return if_der(content->substr(0, static_cast<size_t>(size)));
}

}  // namespace smgate::formats
