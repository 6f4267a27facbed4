// `smgate restore`.

#include <fmt/core.h>

#include "gateway/app/maintenance.h"
#include "tools/cli/access.h"
#include "tools/cli/shelf.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using gateway::Backup;
using gateway::FolderLock;
using gateway::kBackupFailed;
using gateway::Verification;
using gateway::WrappedKey;
using nlohmann::ordered_json;

Status print_backups(const HostArguments& arguments, const std::vector<Backup>& backups) {
  ordered_json json = ordered_json::array();
  std::vector<std::vector<std::string>> rows{{"ID", "TAKEN", "MASTER KEY"}};
  for (const Backup& backup : backups) {
    const bool broken = backup.wrapped_key.empty();
    json.push_back(summary_of(backup));
    rows.push_back({std::to_string(backup.id), broken ? "(damaged)" : to_text(backup.taken_at),
                    key_needed_by(backup)});
  }
  return arguments.json ? print_report(arguments, json, {}) : print_table(rows);
}

/// Voids the operator's token, and puts the store under the configured master key if that is at
/// hand, so that a restore does not bring back a key that has been retired. Says whether it is.
Result<bool> renew_secrets(const Host& host, const fs::path& folder, const gateway::DataKey& key) {
  SMGATE_ASSIGN(const auto store, gateway::open_rocks_store({folder}));
  gateway::Vault deployment(host.engine, store->records(), gateway::kDeployment, key);
  gateway::Identity identity;
  SMGATE_TRY(deployment.open());
  SMGATE_TRY(identity.load(host.engine, deployment));
  SMGATE_TRY(identity.replace_operator_token(deployment));

  const auto configured =
      gateway::MasterKey::open(host.engine, gateway::master_key_source(host.config));
  if (!configured) return false;
  SMGATE_ASSIGN(const WrappedKey wrapped, WrappedKey::load(store->records()));
  if (wrapped.unwrap(**configured)) return true;
  SMGATE_ASSIGN(const WrappedKey next, wrapped.rewrap(host.engine, key, **configured));
  SMGATE_TRY(gateway::replace_wrapped_key(host.engine, *store, deployment, key, next));
  return true;
}

/// Builds the store beside its place, and then moves it there. Gives where the former one went.
Result<fs::path> put_in_place(const Host& host, const Shelf& shelf, const Backup& backup) {
  const fs::path draft = host.data() / gateway::kRestoringFolder;
  SMGATE_ASSIGN(const gateway::DataKey key, key_of(host, backup));
  SMGATE_ASSIGN(const uint64_t bytes, shelf.size_of(backup));
  SMGATE_TRY(gateway::remove_tree(draft));
  if (std::error_code unknown; fs::space(host.data(), unknown).available < bytes) {
    return kBackupFailed("The restore needs " + size_text(bytes) + " free in " +
                         host.data().string() + ".");
  }
  SMGATE_TRY(shelf.folder.unpack(backup.id, draft, show_mebibytes("Restoring", bytes)));
  SMGATE_ASSIGN(const bool key_is_in_place, renew_secrets(host, draft, key));
  if (!key_is_in_place) {
    tell("The gateway will start only if " + gateway::master_key_source(host.config) +
         " is the master key " + key_needed_by(backup) + ".");
  }

  fs::path former;
  if (gateway::may_exist(host.store_folder())) {
    former = fmt::format("{}.replaced-{}", host.store_folder().string(), to_unix_ms(system_time()));
    SMGATE_TRY(gateway::move_durably(host.store_folder(), former));
  }
  SMGATE_TRY(gateway::move_durably(draft, host.store_folder()));
  return former;
}

Status accept_damage(const HostArguments& arguments, const Verification& found) {
  for (const gateway::Damage& damage : found.damage) tell(damage.what);
  if (found.damage.empty() || arguments.despite_damage) return {};
  return reason::kDamaged(
      "The backup is damaged, and nothing was written. Choose another with --id, or restore what "
      "is whole with --despite-damage.");
}

}  // namespace

Status restore(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  SMGATE_TRY(host.require_embedded());
  SMGATE_ASSIGN(const Shelf shelf, Shelf::open(arguments.backups));
  if (arguments.list) return print_backups(arguments, shelf.backups);
  SMGATE_ASSIGN(const Backup backup, shelf.pick(arguments.backup_id));

  SMGATE_ASSIGN(const auto stopped, FolderLock::keep_gateway_out(host.store_folder()));
  const bool occupied = gateway::may_exist(host.store_folder());
  if (occupied && !arguments.replace) {
    return kBackupFailed("There is a store in " + host.store_folder().string() +
                         " already. Restore to a new folder with --data, or pass --replace to "
                         "move that store aside.");
  }
  SMGATE_ASSIGN(const Verification found, shelf.check(host, backup));
  SMGATE_TRY(accept_damage(arguments, found));

  const std::string loss = "All that happened after " + to_text(backup.taken_at) +
                           " is gone from the restored store: mail, enrolments and new keys, and "
                           "revocations and deletions too, which you must make again.";
  tell(loss);
  if (occupied && !arguments.yes && !agreed("Replace " + host.store_folder().string() + "?")) {
    return kBackupFailed("Nothing was changed. Answer y, or pass --yes.");
  }
  SMGATE_TRY(gateway::make_private_folder(host.data()));
  SMGATE_ASSIGN(const auto alone, host.lock_data());
  if (!occupied && gateway::may_exist(host.store_folder())) {
    return kBackupFailed("A store has been made in " + host.data().string() + " meanwhile.");
  }
  const Result<fs::path> former = put_in_place(host, shelf, backup);
  if (!former) SMGATE_TRY(gateway::remove_tree(host.data() / gateway::kRestoringFolder));
  SMGATE_TRY(gateway::hand_to_owner(host.data()));
  SMGATE_TRY(former);

  ordered_json json = summary_of(backup);
  json["former_store"] = former->string();
  return print_report(
      arguments, json,
      fmt::format("Restored backup {} to {}.\nLogins, console sessions, invitations and the "
                  "operator's token are void.\n{}",
                  backup.id, host.store_folder().string(),
                  former->empty() ? "" : "The former store is in " + former->string() + ".\n"));
}

}  // namespace smgate::tools
