#include "gateway/app/tls.h"

#include <arpa/inet.h>

#include "base/encoding.h"
#include "base/file.h"
#include "gateway/app/x509.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {
namespace {

using reason::kTlsError;

bool is_ip_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

std::string alternative_names(const std::vector<std::string>& hosts) {
  std::string names = "DNS:localhost,IP:127.0.0.1,IP:::1";
  for (const std::string& host : hosts) names += (is_ip_address(host) ? ",IP:" : ",DNS:") + host;
  return names;
}

Result<x509::Issued> as_issuer(const TlsIdentity& root) {
  x509::Key key = x509::parse_key(root.key);
  x509::Certificates own = x509::parse_certificates(root.chain);
  if (!key || own.empty()) return unreadable_record();
  return x509::Issued{std::move(key), std::move(own.front())};
}

Result<x509::Certificates> certificates_in(const std::filesystem::path& file, const Bytes& pem) {
  x509::Certificates all = x509::parse_certificates(pem);
  if (all.empty()) return kTlsError(file.string() + " is not a certificate in PEM form.");
  return all;
}

void vouch_for(const engine::Engine& engine, const x509::Certificate& certificate, TlsFace& face) {
  face.certificate_hashes.push_back(engine.digest(x509::to_der(certificate)));
  face.expires_at = std::min(face.expires_at, x509::expiry_of(certificate));
}

TlsFace face_of(const engine::Engine& engine, const x509::Key& key, const x509::Certificate& leaf) {
  TlsFace face;
  face.identity = {x509::to_pem(key), x509::to_pem(leaf)};
  face.subject = x509::subject_of(leaf);
  vouch_for(engine, leaf, face);
  return face;
}

/// Lets a client that trusts only `root` verify a chain that leads to one of `authorities`.
Status bridge_to(const TlsIdentity& root, const x509::Certificates& authorities,
                 const Config::Tls& config, TlsFace& face) {
  const x509::Certificates chain = x509::parse_certificates(face.identity.chain);
  const Result<x509::Certificate> anchor =
      x509::anchor_of(chain, authorities, x509::Dates::kIgnored);
  if (!anchor && !config.proxy_certificates.empty()) return {};  // Then only a proxy sees it.
  if (!anchor) {
    return kTlsError(config.certificate.string() + " does not verify under " +
                     config.root.string() + ": " + anchor.error().message + ".");
  }
  if (X509_cmp(anchor->get(), chain.front().get()) == 0) return {};  // It is its own root.

  SMGATE_ASSIGN(const x509::Issued issuer, as_issuer(root));
  SMGATE_ASSIGN(const auto cross, x509::cross_certify(*anchor, issuer, chain.front()));
  // Where a chain ends with its authority's own certificate, clients would stop at that.
  face.identity.chain.clear();
  for (const x509::Certificate& link : chain) {
    if (X509_NAME_cmp(X509_get_subject_name(link.get()), X509_get_subject_name(cross.get())) == 0 &&
        link != chain.front()) {
      break;
    }
    face.identity.chain += x509::to_pem(link);
    face.expires_at = std::min(face.expires_at, x509::expiry_of(link));
  }
  face.identity.chain += x509::to_pem(cross);
  return {};
}

}  // namespace

Result<TlsIdentity> make_tls_root() {
  SMGATE_ASSIGN(const auto root, x509::issue("smgate root " + to_hex(random_bytes(8)),
                                             {{NID_basic_constraints, "critical,CA:TRUE"},
                                              {NID_key_usage, "critical,keyCertSign"},
                                              {NID_subject_key_identifier, "hash"}},
                                             nullptr));
  return TlsIdentity{x509::to_pem(root.key), x509::to_pem(root.certificate)};
}

Result<TlsIdentity> load_tls_root(Vault& deployment) {
  const auto make = []() -> Result<records::TlsRoot> {
    SMGATE_ASSIGN(TlsIdentity root, make_tls_root());
    records::TlsRoot record;
    record.set_key(std::move(root.key));
    record.set_certificate(std::move(root.chain));
    return record;
  };
  SMGATE_ASSIGN(auto record, load_or_create<records::TlsRoot>(deployment, kTlsRootRecord, make));
  return TlsIdentity{std::move(*record.mutable_key()), record.certificate()};
}

Result<TlsFace> self_made_tls(const engine::Engine& engine, const TlsIdentity& root,
                              const std::vector<std::string>& hosts) {
  SMGATE_ASSIGN(const x509::Issued issuer, as_issuer(root));
  SMGATE_ASSIGN(const auto leaf, x509::issue("smgate",
                                             {{NID_basic_constraints, "critical,CA:FALSE"},
                                              {NID_key_usage, "critical,digitalSignature"},
                                              {NID_ext_key_usage, "serverAuth"},
                                              {NID_authority_key_identifier, "keyid"},
                                              {NID_subject_alt_name, alternative_names(hosts)}},
                                             &issuer));
  TlsFace face = face_of(engine, leaf.key, leaf.certificate);
  face.root = root.chain;
  return face;
}

Result<TlsFace> tls_in_files(const engine::Engine& engine, const std::filesystem::path& chain,
                             const std::filesystem::path& key) {
  SMGATE_ASSIGN(const Bytes chain_pem, read_file(chain));
  SMGATE_ASSIGN(const auto links, certificates_in(chain, chain_pem));
  SMGATE_ASSIGN(Bytes key_pem, read_file(key));
  const x509::Key parsed = x509::parse_key(key_pem);
  wipe(key_pem);
  if (!parsed || EVP_PKEY_eq(X509_get0_pubkey(links.front().get()), parsed.get()) != 1) {
    return kTlsError(key.string() + " is not the unencrypted PEM key of " + chain.string() + ".");
  }
  if (!x509::suits_tls(parsed)) {
    return kTlsError(key.string() + " must be a P-256, P-384 or RSA key of at least 2,048 bits.");
  }
  TlsFace face = face_of(engine, parsed, links.front());
  for (const auto& link : std::span(links).subspan(1)) face.identity.chain += x509::to_pem(link);
  return face;
}

Result<TlsFace> configured_tls(const engine::Engine& engine, const Config::Tls& config,
                               const TlsIdentity& root, TlsFace self_made) {
  TlsFace face = std::move(self_made);
  if (config.root.empty()) return face;
  SMGATE_ASSIGN(const Bytes roots, read_file(config.root));
  SMGATE_ASSIGN(const auto authorities, certificates_in(config.root, roots));
  if (roots.find("PRIVATE KEY") != Bytes::npos) {
    return kTlsError(config.root.string() +
                     " holds a private key; it must have only certificates.");
  }
  if (!config.certificate.empty()) {
    SMGATE_ASSIGN(face, tls_in_files(engine, config.certificate, config.key));
    SMGATE_TRY(bridge_to(root, authorities, config, face));
  }
  face.root = root.chain;
  for (const x509::Certificate& authority : authorities) face.root += x509::to_pem(authority);
  for (const std::filesystem::path& file : config.proxy_certificates) {
    SMGATE_ASSIGN(const Bytes pem, read_file(file));
    SMGATE_ASSIGN(const auto chain, certificates_in(file, pem));
    vouch_for(engine, chain.front(), face);
  }
  return face;
}

Status check_chain(const std::string& chain, const std::string& roots,
                   const std::vector<std::string>& hosts) {
  const x509::Certificates links = x509::parse_certificates(chain);
  SMGATE_TRY(x509::anchor_of(links, x509::parse_certificates(roots), x509::Dates::kChecked));
  X509* leaf = links.front().get();
  for (const std::string& host : hosts) {
    const int named = is_ip_address(host)
                          ? X509_check_ip_asc(leaf, host.c_str(), 0)
                          : X509_check_host(leaf, host.data(), host.size(),
                                            X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr);
    if (named != 1) return kTlsError("it does not name " + host + ", which they connect to");
  }
  return {};
}

}  // namespace smgate::gateway
