#pragma once

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace smgate::formats {

struct OpenSslFree {
  void operator()(ASN1_OBJECT* object) const { ASN1_OBJECT_free(object); }
  void operator()(EC_GROUP* group) const { EC_GROUP_free(group); }
  void operator()(EC_POINT* point) const { EC_POINT_free(point); }
  void operator()(ECPKPARAMETERS* parameters) const { ECPKPARAMETERS_free(parameters); }
  void operator()(EVP_CIPHER* cipher) const { EVP_CIPHER_free(cipher); }
  void operator()(EVP_CIPHER_CTX* context) const { EVP_CIPHER_CTX_free(context); }
  void operator()(PKCS8_PRIV_KEY_INFO* info) const { PKCS8_PRIV_KEY_INFO_free(info); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_REQ* request) const { X509_REQ_free(request); }
  void operator()(X509_SIG* encrypted) const { X509_SIG_free(encrypted); }
};

template <class T>
using Owned = std::unique_ptr<T, OpenSslFree>;

/// Drops the errors that OpenSSL queues in its scope, which TLS on this thread would take as its
/// own.
class OpenSslErrorScope {
 public:
  OpenSslErrorScope() { ERR_set_mark(); }
  OpenSslErrorScope(const OpenSslErrorScope&) = delete;
  OpenSslErrorScope& operator=(const OpenSslErrorScope&) = delete;
  ~OpenSslErrorScope() { ERR_pop_to_mark(); }
};

/// Null unless a `d2i_` function takes all of `der`.
template <class T, class Parser>
Owned<T> parse(ByteView der, Parser d2i) {
  if (der.empty()) return nullptr;
  const uint8_t* next = der.data();
  Owned<T> value(d2i(nullptr, &next, static_cast<long>(der.size())));
  if (next != der.data() + der.size()) value.reset();
  return value;
}

/// What an `i2d_` function writes.
template <class T, class Writer>
Bytes serialise(const T* value, Writer i2d) {
  Bytes der(static_cast<size_t>(std::max(0, i2d(value, nullptr))), '\0');
  uint8_t* next = writable(der).data();
  if (!der.empty()) i2d(value, &next);
  return der;
}

/// OpenSSL's name for an OID in dots, or else the dots.
std::string name_of_oid(const std::string& oid);

/// Decrypts and takes off the PKCS#7 padding. `key` and `iv` have the cipher's sizes.
std::optional<Bytes> decrypt_padded(const EVP_CIPHER* cipher, ByteView key, ByteView iv,
                                    ByteView ciphertext);

}  // namespace smgate::formats
