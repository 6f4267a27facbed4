#include "formats/internal/openssl.h"

#include <climits>

#include "base/secret.h"

namespace smgate::formats {

std::string name_of_oid(const std::string& oid) {
  const int nid = OBJ_txt2nid(oid.c_str());
  if (nid == NID_undef) return oid;
  if (nid == NID_rsaEncryption || nid == NID_rsassaPss) return "RSA";
  if (nid == NID_dsa) return "DSA";
  const char* nist = EC_curve_nid2nist(nid);
  return nist != nullptr ? std::string(nist) + " (" + OBJ_nid2sn(nid) + ")" : OBJ_nid2sn(nid);
}

std::optional<Bytes> decrypt_padded(const EVP_CIPHER* cipher, ByteView key, ByteView iv,
                                    ByteView ciphertext) {
  if (ciphertext.size() > INT_MAX - EVP_MAX_BLOCK_LENGTH) return std::nullopt;
  const Owned<EVP_CIPHER_CTX> context(EVP_CIPHER_CTX_new());
  Bytes plaintext(ciphertext.size() + EVP_MAX_BLOCK_LENGTH, '\0');
  uint8_t* out = writable(plaintext).data();
  int most = 0;
  int last = 0;
  if (!context || EVP_DecryptInit_ex2(context.get(), cipher, key.data(), iv.data(), nullptr) != 1 ||
      EVP_DecryptUpdate(context.get(), out, &most, ciphertext.data(),
                        static_cast<int>(ciphertext.size())) != 1 ||
      EVP_DecryptFinal_ex(context.get(), out + most, &last) != 1) {
    wipe(plaintext);
    return std::nullopt;
  }
  plaintext.resize(static_cast<size_t>(most) + static_cast<size_t>(last));
  return plaintext;
}

}  // namespace smgate::formats
