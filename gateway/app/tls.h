#pragma once

#include "gateway/config/config.h"
#include "gateway/store/vault.h"
#include "gateway/tls_source.h"

namespace smgate::gateway {

/// What one listener shows its clients, and what they check it against.
struct TlsFace {
  TlsIdentity identity;
  std::string root;
  std::vector<engine::Digest> certificate_hashes;  ///< Its own, and any proxy's.
};

/// A fresh certificate for `hosts`, under the deployment's own root. First start makes that root,
/// whose key is kept sealed in the store.
Result<TlsFace> self_made_tls(const engine::Engine& engine, Vault& deployment,
                              const std::vector<std::string>& hosts);

/// `self_made`, with whatever the [tls] section puts in its place.
Result<TlsFace> configured_tls(const engine::Engine& engine, const Config::Tls& config,
                               TlsFace self_made);

}  // namespace smgate::gateway
