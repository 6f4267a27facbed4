#include "gateway/app/x509.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/encoding.h"
#include "base/reasons.h"
#include "gateway/store/ids.h"

namespace smgate::gateway::x509 {
namespace {

using Bio = std::unique_ptr<BIO, Deleter<BIO_free>>;
using Extension = std::unique_ptr<X509_EXTENSION, Deleter<X509_EXTENSION_free>>;

/// 112 bits: no RSA under 2,048 bits, and no SHA-1.
constexpr int kSecurityLevel = 2;

Bio reader(const std::string& pem) {
  return Bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

template <class Write>
std::string written_by(Write write) {
  const Bio memory(BIO_new(BIO_s_mem()));
  write(memory.get());
  char* data = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<size_t>(size)};
}

Error not_made() { return reason::kTlsError("OpenSSL could not make a TLS certificate."); }

/// Finishes a certificate that has its subject, key and end.
bool sign(X509* certificate, const Extensions& extensions, const Issued& signer) {
  // Valid from long ago, because air-gapped clocks disagree. Clients trust the root by invitation.
  bool ok = X509_set_version(certificate, X509_VERSION_3) == 1 &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_id()) == 1 &&
            ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20200101000000Z") == 1 &&
            X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) == 1;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Extension extension(ok ? X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str())
                                 : nullptr);
    ok = extension && X509_add_ext(certificate, extension.get(), -1) == 1;
  }
  return ok && X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0;
}

/// Borrows its certificates.
struct StackDeleter {
  void operator()(STACK_OF(X509) * stack) const { sk_X509_free(stack); }
};
using Stack = std::unique_ptr<STACK_OF(X509), StackDeleter>;

Stack stack_of(const Certificates& certificates) {
  Stack stack(sk_X509_new_null());
  for (const Certificate& certificate : certificates) sk_X509_push(stack.get(), certificate.get());
  return stack;
}

}  // namespace

Key parse_key(const std::string& pem) {
  std::string no_password;  // Keeps OpenSSL from asking the terminal for one.
  Key key(PEM_read_bio_PrivateKey(reader(pem).get(), nullptr, nullptr, no_password.data()));
  ERR_clear_error();
  return key;
}

Certificates parse_certificates(const std::string& pem) {
  const Bio text = reader(pem);
  Certificates all;
  while (X509* next = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
    all.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) all.clear();
  ERR_clear_error();
  return all;
}

std::string to_pem(const Key& key) {
  return written_by([&](BIO* out) {
    PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string to_pem(const Certificate& certificate) {
  return written_by([&](BIO* out) { PEM_write_bio_X509(out, certificate.get()); });
}

std::string to_der(const Certificate& certificate) {
  return written_by([&](BIO* out) { i2d_X509_bio(out, certificate.get()); });
}

std::string subject_of(const Certificate& certificate) {
  return written_by([&](BIO* out) {
    X509_NAME_print_ex(out, X509_get_subject_name(certificate.get()), 0, XN_FLAG_RFC2253);
  });
}

Time expiry_of(const Certificate& certificate) {
  std::tm end{};
  if (ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &end) != 1) return {};
  return Time(std::chrono::seconds(timegm(&end)));
}

bool suits_tls(const Key& key) {
  if (EVP_PKEY_is_a(key.get(), "RSA") == 1) return EVP_PKEY_get_bits(key.get()) >= 2048;
  std::array<char, 64> name{};
  if (EVP_PKEY_get_group_name(key.get(), name.data(), name.size(), nullptr) != 1) return false;
  const std::string_view curve = name.data();
  return curve == SN_X9_62_prime256v1 || curve == SN_secp384r1;
}

Result<Issued> issue(const std::string& name, const Extensions& extensions, const Issued* issuer) {
  Issued made{Key(EVP_EC_gen("P-256")), Certificate(X509_new())};
  X509* certificate = made.certificate.get();
  const bool ok =
      made.key && certificate != nullptr &&
      ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "20991231235959Z") == 1 &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 ByteView(name).data(), static_cast<int>(name.size()), -1,
                                 0) == 1 &&
      X509_set_pubkey(certificate, made.key.get()) == 1 &&
      sign(certificate, extensions, issuer != nullptr ? *issuer : made);
  if (!ok) return not_made();
  return made;
}

Result<Certificate> cross_certify(const Certificate& authority, const Issued& issuer,
                                  const Certificate& until) {
  Extensions extensions{{NID_basic_constraints, "critical,CA:TRUE"},
                        {NID_key_usage, "critical,keyCertSign"},
                        {NID_authority_key_identifier, "keyid"}};
  const ASN1_OCTET_STRING* id = X509_get0_subject_key_id(authority.get());
  extensions.emplace_back(NID_subject_key_identifier,
                          id == nullptr
                              ? "hash"
                              : to_hex(ByteView(ASN1_STRING_get0_data(id),
                                                static_cast<size_t>(ASN1_STRING_length(id)))));
  Certificate made(X509_new());
  bool ok = made && X509_set1_notAfter(made.get(), X509_get0_notAfter(until.get())) == 1 &&
            X509_set_subject_name(made.get(), X509_get_subject_name(authority.get())) == 1 &&
            X509_set_pubkey(made.get(), X509_get0_pubkey(authority.get())) == 1;
  // The authority gets no more power than its own certificate gives it.
  if (const int at = X509_get_ext_by_NID(authority.get(), NID_name_constraints, -1); at >= 0) {
    ok = ok && X509_add_ext(made.get(), X509_get_ext(authority.get(), at), -1) == 1;
  }
  if (!ok || !sign(made.get(), extensions, issuer)) return not_made();
  return made;
}

Result<Certificate> anchor_of(const Certificates& chain, const Certificates& roots, Dates dates) {
  const Stack untrusted = stack_of(chain);
  const Stack trusted = stack_of(roots);
  const std::unique_ptr<X509_STORE_CTX, Deleter<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
  if (chain.empty() ||
      X509_STORE_CTX_init(check.get(), nullptr, chain.front().get(), untrusted.get()) != 1) {
    return reason::kTlsError("it cannot be read");
  }
  X509_STORE_CTX_set0_trusted_stack(check.get(), trusted.get());
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_SERVER);
  X509_STORE_CTX_set_flags(
      check.get(),
      X509_V_FLAG_PARTIAL_CHAIN | (dates == Dates::kIgnored ? X509_V_FLAG_NO_CHECK_TIME : 0));
  X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(check.get()), kSecurityLevel);
  const bool verified = X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (!verified) {
    return reason::kTlsError(X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get())));
  }
  const STACK_OF(X509)* path = X509_STORE_CTX_get0_chain(check.get());
  return Certificate(X509_dup(sk_X509_value(path, sk_X509_num(path) - 1)));
}

}  // namespace smgate::gateway::x509
