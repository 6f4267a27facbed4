// `smgate master-key`, `operator-token` and `tls`.

#include <fmt/core.h>

#include "base/file.h"
#include "gateway/app/maintenance.h"
#include "tools/cli/host.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using gateway::DataKey;
using gateway::MasterKey;
using gateway::WrappedKey;

constexpr std::string_view kBackItUp =
    "Back it up now, apart from the store: no backup holds it, and without it nothing stored can "
    "be read.\n";

/// Where the wrapped key is read and replaced: through the gateway if it runs, or else in the
/// store.
class WrappedKeyPlace {
 public:
  static Result<WrappedKeyPlace> find(const Host& host) {
    WrappedKeyPlace place(host);
    if (place.gateway_is_running()) {
      SMGATE_ASSIGN(place.gateway_, host.running_gateway());
    } else {
      SMGATE_ASSIGN(place.store_, gateway::open_store(host.config, gateway::Opening::kExisting));
    }
    return place;
  }

  Result<WrappedKey> get() const {
    if (store_) return WrappedKey::load(store_->records());
    SMGATE_ASSIGN(const auto response,
                  gateway_->call<v1::GetWrappedKeyResponse>(v1::GetWrappedKeyRequest()));
    return WrappedKey::parse(response.wrapped_key());
  }

  Status set(const DataKey& key, const WrappedKey& next) const {
    if (store_) {
      gateway::Vault deployment(host_->engine, store_->records(), gateway::kDeployment, key);
      SMGATE_TRY(deployment.open());
      return gateway::replace_wrapped_key(host_->engine, *store_, deployment, key, next);
    }
    v1::SetWrappedKeyRequest request;
    request.set_wrapped_key(next.stored());
    SMGATE_TRY(gateway_->call<v1::SetWrappedKeyResponse>(request, kStorePatience));
    return {};
  }

 private:
  explicit WrappedKeyPlace(const Host& host) : host_(&host) {}

  bool gateway_is_running() const {
    if (host_->is_embedded()) return !gateway::FolderLock::keep_gateway_out(host_->store_folder());
    const Result<sdk::Operator> admin = host_->running_gateway();
    return admin && admin->stats();
  }

  const Host* host_;
  std::optional<sdk::Operator> gateway_;
  std::unique_ptr<gateway::Store> store_;
};

Result<std::string> name_of_key(const engine::Engine& engine, const std::string& source) {
  SMGATE_ASSIGN(const auto key, MasterKey::open(engine, source));
  return key->name();
}

/// The key is on disk before the store names it, and whoever could read the old one can read it.
Result<std::unique_ptr<MasterKey>> open_or_create(const Host& host, const std::string& source) {
  if (gateway::is_missing_key_file(source)) {
    SMGATE_TRY(MasterKey::create(source));
    const std::optional<fs::path> model = gateway::key_file_of(host.key_source);
    if (model && gateway::may_exist(*model)) SMGATE_TRY(gateway::match_access(source, *model));
  }
  return MasterKey::open(host.engine, source);
}

/// Puts the store under the key at `target`. It may be there already, after an attempt that was cut
/// short.
Status move_store_under(const Host& host, const std::string& target) {
  SMGATE_ASSIGN(const WrappedKeyPlace place, WrappedKeyPlace::find(host));
  SMGATE_ASSIGN(WrappedKey wrapped, place.get());
  const auto unwrap = [&](const std::string& source) -> Result<DataKey> {
    SMGATE_ASSIGN(const auto master, MasterKey::open(host.engine, source));
    return wrapped.unwrap(*master);
  };
  std::optional<DataKey> key;
  if (!gateway::is_missing_key_file(target)) {
    // Opened apart, so that a wrong PIN is tried only once.
    SMGATE_ASSIGN(const auto master, MasterKey::open(host.engine, target));
    if (const Result<DataKey> already = wrapped.unwrap(*master)) key = *already;
  }
  if (!key) {
    SMGATE_ASSIGN(key, unwrap(host.key_source));
    SMGATE_ASSIGN(const auto master, open_or_create(host, target));
    SMGATE_ASSIGN(wrapped, wrapped.rewrap(host.engine, *key, *master));
  }
  Status stored = place.set(*key, wrapped);
  if (stored) return {};
  Error error = stored.error();
  error.message += " Keep both keys, and run this command again.";
  return error;
}

/// Gives the key's file its successor's content. The old key is kept, since earlier backups need
/// it.
Result<fs::path> retire(const Host& host, const fs::path& successor) {
  const fs::path file = host.key_source;
  fs::path retired;
  if (const Result<std::string> name = name_of_key(host.engine, file)) {
    retired = file.string() + "." + *name + ".retired";
    SMGATE_TRY(gateway::move_durably(file, retired));
  }
  SMGATE_TRY(gateway::move_durably(successor, file));
  return retired;
}

}  // namespace

Status create_master_key(const HostArguments& arguments) {
  SMGATE_ASSIGN(const auto engine, engine::Engine::create());
  SMGATE_TRY(MasterKey::create(arguments.new_key));
  SMGATE_ASSIGN(const std::string name, name_of_key(engine, arguments.new_key));
  return print_report(arguments, {{"master_key", name}},
                      fmt::format("Made the master key {}.\n{}", name, kBackItUp));
}

Status show_master_key(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  SMGATE_ASSIGN(const std::string name, name_of_key(host.engine, host.key_source));
  return print_report(arguments, {{"master_key", name}}, name + "\n");
}

Status rotate_master_key(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  const bool in_place = arguments.new_key.empty();
  if (in_place && (!gateway::key_file_of(host.key_source) || !arguments.master_key.empty())) {
    return reason::kBadRequest("Name the new master key with --to.");
  }
  if (host.is_embedded()) SMGATE_TRY(host.require_store());
  SMGATE_ASSIGN(const auto alone, host.lock_data());
  SMGATE_TRY(gateway::remove_tree(host.data() / gateway::kSnapshotFolder));

  const std::string target =
      in_place ? host.key_source + std::string(gateway::kNextKeySuffix) : arguments.new_key;
  const Status moved = move_store_under(host, target);
  SMGATE_TRY(gateway::hand_to_owner(host.data()));
  SMGATE_TRY(moved);
  SMGATE_ASSIGN(const std::string name, name_of_key(host.engine, target));
  fs::path retired;
  if (in_place) {
    SMGATE_ASSIGN(retired, retire(host, target));
  }

  const std::string& source = in_place ? host.key_source : target;
  std::string text = fmt::format("The store is under the master key {}{}.\n{}", name,
                                 gateway::key_file_of(source) ? ", in " + source : "", kBackItUp);
  if (!in_place) text += "Before the next start, make server.master_key name it.\n";
  if (!host.is_embedded()) text += "Every other gateway needs it for its next start.\n";
  text += "Earlier backups still need the old key" +
          (retired.empty() ? "" : ": move " + retired.string() + " to where you keep keys") + ".\n";
  return print_report(arguments, {{"master_key", name}, {"retired_file", retired.string()}}, text);
}

Status replace_operator_token(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  SMGATE_ASSIGN(const sdk::Operator admin, host.running_gateway());
  SMGATE_TRY(admin.call<v1::ReplaceOperatorTokenResponse>(v1::ReplaceOperatorTokenRequest()));
  return print("The new token is in " + (host.data() / gateway::kOperatorFile).string() +
               ", and copies of that file no longer work.\n");
}

Status reload_tls(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  SMGATE_ASSIGN(const sdk::Operator admin, host.running_gateway());
  v1::ReloadTlsRequest request;
  request.set_distrust_previous(arguments.distrust_previous);
  SMGATE_ASSIGN(const auto now, admin.call<v1::ReloadTlsResponse>(request));
  return print_report(
      arguments,
      {{"changed", now.changed()},
       {"subject", now.subject()},
       {"expires_at_ms", now.expires_at_ms()}},
      fmt::format("{}. Devices see {}; the first certificate to expire does so on {}.\n",
                  now.changed() ? "Reloaded" : "Nothing has changed", now.subject(),
                  to_text(from_unix_ms(now.expires_at_ms()))));
}

}  // namespace smgate::tools
