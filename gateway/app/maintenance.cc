#include "gateway/app/maintenance.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/sleep.h"
#include "envelope/json_file.h"
#include "gateway/app/data_folder.h"
#include "gateway/app/serve.h"
#include "gateway/store/store_files.h"

namespace smgate::gateway {
namespace {

constexpr std::chrono::seconds kBetweenChores{1};

/// Zero if there is no such file.
int64_t modified_at_ms(const std::filesystem::path& file) {
  struct stat facts{};
  return stat(file.c_str(), &facts) == 0 ? int64_t{facts.st_mtime} * 1000 : 0;
}

bool is_locked_by_a_command(const std::filesystem::path& data) {
  const Result<FolderLock> lock = FolderLock::take(data, FolderLock::kShared);
  return !lock && lock.error().is(kFolderBusy);
}

}  // namespace

Status replace_wrapped_key(const engine::Engine& engine, Store& store, Vault& deployment,
                           const DataKey& key, const WrappedKey& next) {
  SMGATE_TRY(deployment.change([&]() -> Status {
    SMGATE_ASSIGN(const WrappedKey stored, WrappedKey::load(store.records()));
    if (next == stored) return {};
    if (next.follows(engine, key, stored)) return deployment.write(next.record());
    return reason::kWrongMasterKey(
        "That was not made with the present master key, which may have been rotated meanwhile.");
  }));
  log::info("The store is now under the master key " + next.master_key_name());
  StoreFiles* files = store.files();
  return files != nullptr ? files->purge_wrapped_key() : Status();
}

void Maintenance::add_to(MethodTable& table) {
  const Rule errand{kOperatorOnly, Pool::kErrand, Audit::kAlways};
  table.add(errand, *this, &Maintenance::take_snapshot);
  table.add(errand, *this, &Maintenance::get_wrapped_key);
  table.add(errand, *this, &Maintenance::set_wrapped_key);
  table.add(errand, *this, &Maintenance::replace_operator_token);
  table.add({kSystem | kSecurity, Pool::kErrand, Audit::kAlways}, *this, &Maintenance::reload_tls);
}

Result<v1::TakeSnapshotResponse> Maintenance::take_snapshot(
    const v1::TakeSnapshotRequest& /*request*/) {
  StoreFiles* files = context_.store.files();
  if (files == nullptr) {
    return reason::kCannotSnapshot("The store is Kvrocks; docs/cluster.md says how to back it up.");
  }
  const std::scoped_lock lock(snapshot_mutex_);
  if (!is_locked_by_a_command(data())) {
    return reason::kCannotSnapshot("Nobody holds the lock on " + data().string() +
                                   ". Run `smgate backup` on the gateway's own machine.");
  }
  SMGATE_TRY(remove_tree(data() / kSnapshotFolder));
  SMGATE_TRY(make_private_folder(data() / kSnapshotFolder));
  SMGATE_TRY(files->snapshot(data() / kSnapshotFolder / kStoreFolder));
  return v1::TakeSnapshotResponse();
}

Status Maintenance::remove_abandoned_snapshot() {
  const std::scoped_lock lock(snapshot_mutex_);
  if (!may_exist(data() / kSnapshotFolder) || is_locked_by_a_command(data())) return {};
  return remove_tree(data() / kSnapshotFolder);
}

Result<v1::ReloadTlsResponse> Maintenance::reload_tls(const v1::ReloadTlsRequest& request) {
  const auto reloaded = [&]() -> Result<Certificates::Reloaded> {
    SMGATE_ASSIGN(const Config config, parts_.read_config());
    return parts_.certificates.reload(config, request.distrust_previous());
  }();
  if (!reloaded) {
    const Error refusal =
        reason::kTlsError(reloaded.error().message + " The certificates in use stay.");
    context_.counters.faults.count("tls_reload_failed");
    log::warning(refusal.message);
    return refusal;
  }
  log::info("Reloaded the TLS certificates; devices see " + reloaded->subject);
  v1::ReloadTlsResponse response;
  response.set_changed(reloaded->changed);
  response.set_subject(reloaded->subject);
  response.set_expires_at_ms(to_unix_ms(reloaded->expires_at));
  return response;
}

Result<v1::GetWrappedKeyResponse> Maintenance::get_wrapped_key(
    const v1::GetWrappedKeyRequest& /*request*/) const {
  SMGATE_ASSIGN(const WrappedKey wrapped, WrappedKey::load(context_.store.records()));
  v1::GetWrappedKeyResponse response;
  response.set_wrapped_key(wrapped.stored());
  return response;
}

Result<v1::SetWrappedKeyResponse> Maintenance::set_wrapped_key(
    const v1::SetWrappedKeyRequest& request) {
  const Result<WrappedKey> next = WrappedKey::parse(request.wrapped_key());
  if (!next) return reason::kBadRequest("That is not a wrapped key; use `smgate master-key`.");
  SMGATE_TRY(
      replace_wrapped_key(context_.engine, context_.store, parts_.deployment, parts_.key, *next));
  return v1::SetWrappedKeyResponse();
}

Result<v1::ReplaceOperatorTokenResponse> Maintenance::replace_operator_token(
    const v1::ReplaceOperatorTokenRequest& /*request*/) {
  SMGATE_TRY(parts_.identity.replace_operator_token(parts_.deployment));
  SMGATE_TRY(update_operator_file());
  return v1::ReplaceOperatorTokenResponse();
}

Status Maintenance::publish_operator_file(const Endpoint& admin) {
  {
    const std::scoped_lock lock(operator_mutex_);
    v1::Contact& contact = *published_.mutable_contact();
    contact.add_addresses(admin.to_string());
    contact.set_tls_root(parts_.certificates.own_root());
    contact.set_gateway_key(parts_.identity.key().public_key.copy());
  }
  return update_operator_file();
}

Status Maintenance::update_operator_file() {
  const std::scoped_lock lock(operator_mutex_);
  v1::Credential credential = published_;
  credential.set_token(parts_.identity.operator_token());
  if (!credential.has_contact() || credential.token() == published_.token()) return {};

  SMGATE_TRY(envelope::write_json_file(data() / kOperatorFile, credential, IfExists::kReplace));
  published_ = std::move(credential);
  return {};
}

void Maintenance::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    context_.counters.last_backup_at_ms = modified_at_ms(data() / kLastBackupFile);
    for (const Status& chore : {remove_abandoned_snapshot(), update_operator_file()}) {
      if (!chore) context_.counters.fault("upkeep_failed", chore.error().message);
    }
    sleep_for(stop, kBetweenChores);
  }
}

}  // namespace smgate::gateway
