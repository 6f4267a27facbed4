#pragma once

// OpenSSL's certificates and keys, for tls.cc.

#include <openssl/x509v3.h>

#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace smgate::gateway::x509 {

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};
using Key = std::unique_ptr<EVP_PKEY, Deleter<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, Deleter<X509_free>>;
using Certificates = std::vector<Certificate>;

/// Null on failure, and if it needs a password.
Key parse_key(const std::string& pem);
/// Empty unless every one in the text is whole.
Certificates parse_certificates(const std::string& pem);

std::string to_pem(const Key& key);
std::string to_pem(const Certificate& certificate);
std::string to_der(const Certificate& certificate);
std::string subject_of(const Certificate& certificate);
Time expiry_of(const Certificate& certificate);

/// Whether gRPC and its clients can use it. They have no SM cipher suites.
bool suits_tls(const Key& key);

struct Issued {
  Key key;
  Certificate certificate;
};
using Extensions = std::vector<std::pair<int, std::string>>;

/// For a new key. Self-signed if `issuer` is null.
Result<Issued> issue(const std::string& name, const Extensions& extensions, const Issued* issuer);

/// A certificate for another authority's name and key, which ends when `until` does.
Result<Certificate> cross_certify(const Certificate& authority, const Issued& issuer,
                                  const Certificate& until);

enum class Dates { kIgnored, kChecked };

/// The one of `roots` that a server's chain leads to. The error's message is a clause.
Result<Certificate> anchor_of(const Certificates& chain, const Certificates& roots, Dates dates);

}  // namespace smgate::gateway::x509
