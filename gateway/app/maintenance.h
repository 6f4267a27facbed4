#pragma once

#include "gateway/admin/method_table.h"
#include "gateway/app/certificates.h"
#include "gateway/keys/wrapped_key.h"
#include "smgate/v1/maintenance.pb.h"

namespace smgate::gateway {

/// Stores the deployment's key under another master key, and leaves no earlier copy in an embedded
/// store's files. `next` may be what is stored already, which finishes an attempt that was cut
/// short.
Status replace_wrapped_key(const engine::Engine& engine, Store& store, Vault& deployment,
                           const DataKey& key, const WrappedKey& next);

/// A running gateway's side of MaintenanceService, and of the files through which commands on its
/// host reach it. Thread-safe.
class Maintenance {
 public:
  struct Parts {
    Identity& identity;
    Vault& deployment;
    Certificates& certificates;
    DataKey key;
    /// Reads the configuration as it is now.
    std::function<Result<Config>()> read_config;
  };

  Maintenance(const Context& context, Parts parts) : context_(context), parts_(std::move(parts)) {}

  void add_to(MethodTable& table);

  /// Writes the operator's credential, and from then on keeps it up to date.
  Status publish_operator_file(const Endpoint& admin);

  /// Logs the outcome too.
  Result<v1::ReloadTlsResponse> reload_tls(const v1::ReloadTlsRequest& request);

  /// Until stopped: removes a snapshot that has been left behind, notes the last backup's time, and
  /// follows an operator's token that another gateway has replaced.
  void run(const std::stop_token& stop);

 private:
  Result<v1::TakeSnapshotResponse> take_snapshot(const v1::TakeSnapshotRequest& request);
  Result<v1::GetWrappedKeyResponse> get_wrapped_key(const v1::GetWrappedKeyRequest& request) const;
  Result<v1::SetWrappedKeyResponse> set_wrapped_key(const v1::SetWrappedKeyRequest& request);
  Result<v1::ReplaceOperatorTokenResponse> replace_operator_token(
      const v1::ReplaceOperatorTokenRequest& request);

  Status update_operator_file();
  Status remove_abandoned_snapshot();
  const std::filesystem::path& data() const { return context_.config.server.data; }

  const Context& context_;
  Parts parts_;
  std::mutex snapshot_mutex_;  ///< Held while the snapshot is made or removed.
  std::mutex operator_mutex_;  ///< Guards `published_`.
  v1::Credential published_;
};

}  // namespace smgate::gateway
