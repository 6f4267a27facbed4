#pragma once

#include "base/clock.h"
#include "gateway/config/config.h"
#include "gateway/store/vault.h"
#include "gateway/tls_source.h"

namespace smgate::gateway {

/// What one listener shows its clients, and what they check it against.
struct TlsFace {
  TlsIdentity identity;
  std::string root;
  std::vector<engine::Digest> certificate_hashes;  ///< Its own, and any proxy's.
  std::string subject;
  Time expires_at = Time::max();  ///< When the first of those certificates does.
};

/// The deployment's own root. First start makes it, and its key is kept sealed in the store.
Result<TlsIdentity> load_tls_root(Vault& deployment);
Result<TlsIdentity> make_tls_root();

/// A fresh certificate for `hosts` under that root. Both last until 2100.
Result<TlsFace> self_made_tls(const engine::Engine& engine, const TlsIdentity& root,
                              const std::vector<std::string>& hosts);

/// A certificate and its key from PEM files, with no root.
Result<TlsFace> tls_in_files(const engine::Engine& engine, const std::filesystem::path& chain,
                             const std::filesystem::path& key);

/// `self_made`, with whatever the [tls] section puts in its place. Clients are always given the
/// deployment's `root` too, and it certifies the configured one at the end of the chain, so those
/// that have enrolled can follow a move from any authority to any other.
Result<TlsFace> configured_tls(const engine::Engine& engine, const Config::Tls& config,
                               const TlsIdentity& root, TlsFace self_made);

/// Whether a client that trusts `roots` would take `chain` today, for each of `hosts`. The error's
/// message is a clause that says why not.
Status check_chain(const std::string& chain, const std::string& roots,
                   const std::vector<std::string>& hosts);

}  // namespace smgate::gateway
