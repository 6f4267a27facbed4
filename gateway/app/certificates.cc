#include "gateway/app/certificates.h"

#include <unistd.h>

namespace smgate::gateway {
namespace {

/// Years of renewals, and still a small challenge.
constexpr size_t kMostPreviousCertificates = 64;

struct Faces {
  TlsFace front;
  TlsFace console;

  Time expires_at() const { return std::min(front.expires_at, console.expires_at); }
};

std::vector<std::string> public_hosts(const Config::Server& server) {
  std::vector<std::string> hosts;
  for (const Endpoint& address : public_addresses(server)) hosts.push_back(address.host);
  return hosts;
}

Result<TlsFace> own_face(const engine::Engine& engine, const Config::Server& server,
                         const TlsIdentity& root) {
  std::vector<std::string> hosts = public_hosts(server);
  hosts.push_back(admin_address(server).host);
  if (server.admin_listen.is_wildcard()) hosts.push_back(host_name());
  return self_made_tls(engine, root, hosts);
}

Result<Faces> read_faces(const engine::Engine& engine, const Config& config,
                         const TlsIdentity& root, const TlsFace& own) {
  Faces faces{own, own};
  SMGATE_ASSIGN(faces.front, configured_tls(engine, config.tls, root, own));
  if (!config.console.certificate.empty()) {
    SMGATE_ASSIGN(faces.console,
                  tls_in_files(engine, config.console.certificate, config.console.key));
  }
  return faces;
}

/// Whether clients that trust `roots` can connect. What a proxy shows them is the proxy's affair.
Status check_usable(const Faces& faces, const Config::Tls& tls, const std::string& roots,
                    const std::vector<std::string>& hosts) {
  if (!tls.certificate.empty() && tls.proxy_certificates.empty()) {
    if (const Status taken = check_chain(faces.front.identity.chain, roots, hosts); !taken) {
      return reason::kTlsError("Devices would refuse " + tls.certificate.string() + ": " +
                               taken.error().message + ".");
    }
  }
  if (faces.expires_at() > system_time()) return {};
  return reason::kTlsError("The console's certificate, or one named in [tls], has expired.");
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<Endpoint> public_addresses(const Config::Server& server) {
  if (!server.public_addresses.empty()) return server.public_addresses;
  return {{server.listen.is_wildcard() ? host_name() : server.listen.host, server.listen.port}};
}

Endpoint admin_address(const Config::Server& server) {
  const Endpoint& bound = server.admin_listen;
  return {bound.is_wildcard() ? "localhost" : bound.host, bound.port};
}

Result<std::unique_ptr<Certificates>> Certificates::open(const Context& context, Identity& identity,
                                                         Vault& deployment) {
  const Config& config = context.config;
  SMGATE_ASSIGN(TlsIdentity root, load_tls_root(deployment));
  SMGATE_ASSIGN(TlsFace own, own_face(context.engine, config.server, root));
  SMGATE_ASSIGN(Faces faces, read_faces(context.engine, config, root, own));
  // Not starting would mend nothing, and this machine's clock may be what is wrong.
  const Status usable =
      check_usable(faces, config.tls, faces.front.root, public_hosts(config.server));
  if (!usable) log::warning(usable.error().message);

  std::unique_ptr<Certificates> certificates(
      new Certificates(context, identity, std::move(root), std::move(own)));
  const std::scoped_lock lock(certificates->changing_);
  certificates->install(std::move(faces.front), faces.console);
  return certificates;
}

Result<Time> Certificates::check(const engine::Engine& engine, const Config& config) {
  SMGATE_ASSIGN(const TlsIdentity root, make_tls_root());
  SMGATE_ASSIGN(const TlsFace own, own_face(engine, config.server, root));
  SMGATE_ASSIGN(const Faces faces, read_faces(engine, config, root, own));
  SMGATE_TRY(check_usable(faces, config.tls, faces.front.root, public_hosts(config.server)));
  return faces.expires_at();
}

Certificates::Certificates(const Context& context, Identity& identity, TlsIdentity root,
                           TlsFace own)
    : context_(context),
      identity_(identity),
      root_(std::move(root)),
      own_(std::move(own)),
      addresses_(public_addresses(context.config.server)),
      admin_(std::make_shared<const TlsIdentity>(own_.identity)) {}

TlsSource Certificates::source_of(const Shown& shown) const {
  return [this, &shown] {
    const std::scoped_lock lock(mutex_);
    return shown;
  };
}

void Certificates::listening_on(uint16_t port) {
  const std::scoped_lock lock(changing_);
  if (addresses_.front().port == 0) addresses_.front().port = port;
  announce();
}

Result<Certificates::Reloaded> Certificates::reload(const Config& config, bool distrust_previous) {
  const std::scoped_lock lock(changing_);
  SMGATE_ASSIGN(Faces faces, read_faces(context_.engine, config, root_, own_));
  // Devices hold the roots that they were given, and not those that the file names now.
  SMGATE_TRY(check_usable(faces, config.tls, face_.root, public_hosts(context_.config.server)));

  previous_.insert(previous_.end(), face_.certificate_hashes.begin(),
                   face_.certificate_hashes.end());
  std::erase_if(previous_, [&](const engine::Digest& hash) {
    return distrust_previous || std::ranges::count(faces.front.certificate_hashes, hash) > 0;
  });
  while (previous_.size() > kMostPreviousCertificates) previous_.pop_front();

  Reloaded reloaded{.subject = faces.front.subject, .expires_at = faces.expires_at()};
  reloaded.changed = install(std::move(faces.front), faces.console);
  return reloaded;
}

bool Certificates::install(TlsFace front, const TlsFace& console) {
  const bool front_changed = front.certificate_hashes != face_.certificate_hashes;
  face_ = std::move(front);
  announce();  // First, so that no login is under a certificate that its challenge leaves out.
  context_.counters.certificate_expires_at_ms =
      to_unix_ms(std::min(face_.expires_at, console.expires_at));

  const std::scoped_lock lock(mutex_);
  const bool console_changed = !console_ || console_->chain != console.identity.chain;
  front_ = std::make_shared<const TlsIdentity>(face_.identity);
  if (console_changed) console_ = std::make_shared<const TlsIdentity>(console.identity);
  return front_changed || console_changed;
}

void Certificates::announce() {
  Identity::Front front{{}, face_.certificate_hashes};
  front.certificate_hashes.insert(front.certificate_hashes.end(), previous_.begin(),
                                  previous_.end());
  for (const Endpoint& address : addresses_) front.contact.add_addresses(address.to_string());
  front.contact.set_tls_root(face_.root);
  identity_.set_front(std::move(front));
}

}  // namespace smgate::gateway
