#include "gateway/app/tls.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/encoding.h"
#include "base/file.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {
namespace {

using reason::kTlsError;

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};
using Bio = std::unique_ptr<BIO, Deleter<BIO_free>>;
using Key = std::unique_ptr<EVP_PKEY, Deleter<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, Deleter<X509_free>>;
using Extension = std::unique_ptr<X509_EXTENSION, Deleter<X509_EXTENSION_free>>;
using Extensions = std::vector<std::pair<int, std::string>>;

struct Issued {
  Key key;
  Certificate certificate;
};

Bio reader(const std::string& pem) {
  return Bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

/// Null on failure. The empty password keeps OpenSSL from asking the terminal for one.
Key parse_key(const std::string& pem) {
  std::string no_password;
  return Key(PEM_read_bio_PrivateKey(reader(pem).get(), nullptr, nullptr, no_password.data()));
}

/// The first in the text. Null on failure.
Certificate parse_certificate(const std::string& pem) {
  return Certificate(PEM_read_bio_X509(reader(pem).get(), nullptr, nullptr, nullptr));
}

template <class Write>
std::string written_by(Write write) {
  const Bio memory(BIO_new(BIO_s_mem()));
  write(memory.get());
  char* data = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<size_t>(size)};
}

TlsIdentity to_pem(const Issued& issued) {
  return {written_by([&](BIO* out) {
            PEM_write_bio_PrivateKey(out, issued.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          }),
          written_by([&](BIO* out) { PEM_write_bio_X509(out, issued.certificate.get()); })};
}

engine::Digest hash_of(const engine::Engine& engine, const Certificate& certificate) {
  return engine.digest(written_by([&](BIO* out) { i2d_X509_bio(out, certificate.get()); }));
}

/// Self-signed if `issuer` is null. The key is P-256, since gRPC has no SM cipher suites.
Result<Issued> issue(const std::string& name, const Extensions& extensions, const Issued* issuer) {
  Issued made{Key(EVP_EC_gen("P-256")), Certificate(X509_new())};
  X509* certificate = made.certificate.get();
  const Issued& signer = issuer != nullptr ? *issuer : made;
  // Valid from long ago, because air-gapped clocks disagree. Clients trust the root by invitation.
  bool ok =
      made.key && certificate != nullptr && X509_set_version(certificate, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_id()) == 1 &&
      ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20200101000000Z") == 1 &&
      ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "20991231235959Z") == 1 &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 ByteView(name).data(), static_cast<int>(name.size()), -1,
                                 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) == 1 &&
      X509_set_pubkey(certificate, made.key.get()) == 1;

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Extension extension(ok ? X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str())
                                 : nullptr);
    ok = extension && X509_add_ext(certificate, extension.get(), -1) == 1;
  }
  if (ok && X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0) return made;
  return kTlsError("OpenSSL could not make a TLS certificate.");
}

Result<records::TlsRoot> make_root() {
  SMGATE_ASSIGN(const Issued root, issue("smgate root " + to_hex(random_bytes(8)),
                                         {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                          {NID_key_usage, "critical,keyCertSign"},
                                          {NID_subject_key_identifier, "hash"}},
                                         nullptr));
  TlsIdentity pem = to_pem(root);
  records::TlsRoot record;
  record.set_key(std::move(pem.key));
  record.set_certificate(std::move(pem.chain));
  return record;
}

std::string alternative_names(const std::vector<std::string>& hosts) {
  std::string names = "DNS:localhost,IP:127.0.0.1,IP:::1";
  for (const std::string& host : hosts) {
    in6_addr address{};
    const bool is_ip = inet_pton(AF_INET, host.c_str(), &address) == 1 ||
                       inet_pton(AF_INET6, host.c_str(), &address) == 1;
    names += (is_ip ? ",IP:" : ",DNS:") + host;
  }
  return names;
}

Result<Certificate> parse_certificate_file(const std::filesystem::path& file, const Bytes& pem) {
  if (Certificate certificate = parse_certificate(pem)) return certificate;
  return kTlsError(file.string() + " is not a certificate in PEM form.");
}

}  // namespace

Result<TlsFace> self_made_tls(const engine::Engine& engine, Vault& deployment,
                              const std::vector<std::string>& hosts) {
  SMGATE_ASSIGN(auto record,
                load_or_create<records::TlsRoot>(deployment, kTlsRootRecord, make_root));
  const Issued root{parse_key(record.key()), parse_certificate(record.certificate())};
  wipe(*record.mutable_key());
  if (!root.key || !root.certificate) return unreadable_record();
  SMGATE_ASSIGN(const Issued leaf, issue("smgate",
                                         {{NID_basic_constraints, "critical,CA:FALSE"},
                                          {NID_key_usage, "critical,digitalSignature"},
                                          {NID_ext_key_usage, "serverAuth"},
                                          {NID_authority_key_identifier, "keyid"},
                                          {NID_subject_alt_name, alternative_names(hosts)}},
                                         &root));
  return TlsFace{to_pem(leaf), record.certificate(), {hash_of(engine, leaf.certificate)}};
}

Result<TlsFace> configured_tls(const engine::Engine& engine, const Config::Tls& config,
                               TlsFace self_made) {
  TlsFace face = std::move(self_made);
  if (!config.certificate.empty()) {
    SMGATE_ASSIGN(face.identity.chain, read_file(config.certificate));
    SMGATE_ASSIGN(face.identity.key, read_file(config.key));
    SMGATE_ASSIGN(const auto leaf, parse_certificate_file(config.certificate, face.identity.chain));
    const Key key = parse_key(face.identity.key);
    if (!key || X509_check_private_key(leaf.get(), key.get()) != 1) {
      return kTlsError(config.key.string() + " is not the unencrypted PEM key of " +
                       config.certificate.string() + ".");
    }
    face.certificate_hashes = {hash_of(engine, leaf)};
    face.root.clear();
  }
  if (!config.root.empty()) {
    SMGATE_ASSIGN(const Bytes root, read_file(config.root));
    SMGATE_TRY(parse_certificate_file(config.root, root));
    if (root.find("PRIVATE KEY") != Bytes::npos) {
      return kTlsError(config.root.string() +
                       " holds a private key, and every invitation would too.");
    }
    face.root += root;
  }
  for (const std::filesystem::path& file : config.proxy_certificates) {
    SMGATE_ASSIGN(const Bytes pem, read_file(file));
    SMGATE_ASSIGN(const auto certificate, parse_certificate_file(file, pem));
    face.certificate_hashes.push_back(hash_of(engine, certificate));
  }
  return face;
}

}  // namespace smgate::gateway
