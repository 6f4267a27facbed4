#pragma once

#include <deque>

#include "gateway/app/tls.h"
#include "gateway/context.h"
#include "gateway/directory/identity.h"

namespace smgate::gateway {

std::string host_name();
/// Where clients are told to connect. A port of 0 is filled in once it is known.
std::vector<Endpoint> public_addresses(const Config::Server& server);
/// Where the operator's commands are, likewise.
Endpoint admin_address(const Config::Server& server);

/// What the listeners show, and what logins and invitations say of it. Thread-safe.
class Certificates {
 public:
  struct Reloaded {
    bool changed = false;
    std::string subject;
    Time expires_at{};
  };

  static Result<std::unique_ptr<Certificates>> open(const Context& context, Identity& identity,
                                                    Vault& deployment);

  /// Whether a first reload would take what `config` names. Gives the first expiry.
  static Result<Time> check(const engine::Engine& engine, const Config& config);

  TlsSource front() const { return source_of(front_); }
  /// Always under the deployment's own root, so that no mistake in [tls] locks the operator out.
  TlsSource admin() const { return source_of(admin_); }
  /// For browsers, at the admin address.
  TlsSource console() const { return source_of(console_); }
  const std::string& own_root() const { return root_.chain; }

  /// Tells invitations the port that the system has picked, if it was left to.
  void listening_on(uint16_t port);

  /// Takes up the certificates that `config` names, for new connections. If enrolled devices could
  /// not use them, it fails and nothing changes. Connections that are open stay under the earlier
  /// certificates, so logins go on vouching for those, unless `distrust_previous`.
  Result<Reloaded> reload(const Config& config, bool distrust_previous);

 private:
  using Shown = std::shared_ptr<const TlsIdentity>;

  Certificates(const Context& context, Identity& identity, TlsIdentity root, TlsFace own);
  TlsSource source_of(const Shown& shown) const;
  /// These two need `changing_`.
  bool install(TlsFace front, const TlsFace& console);
  void announce();

  const Context& context_;
  Identity& identity_;
  const TlsIdentity root_;
  const TlsFace own_;

  std::mutex changing_;  ///< Guards the three below.
  std::vector<Endpoint> addresses_;
  TlsFace face_;
  std::deque<engine::Digest> previous_;  ///< Oldest first.

  mutable std::mutex mutex_;  ///< Guards the three below, and is never held for long.
  Shown front_;
  Shown admin_;
  Shown console_;
};

}  // namespace smgate::gateway
