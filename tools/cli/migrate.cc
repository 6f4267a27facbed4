// `smgate migrate`.

#include <fmt/core.h>

#include "base/reasons.h"
#include "gateway/store/kvrocks/migration.h"
#include "tools/cli/host.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

using gateway::Migration;

Result<Migration> migrate_with_progress(const Host& host) {
  // The folder's size is only near that of what it holds.
  const uint64_t total = bytes_in(host.store_folder());
  Migration::Phase shown = Migration::Phase::kCopying;
  gateway::OnProgress show = show_mebibytes("Copying", total);
  const auto on_step = [&](Migration::Phase phase, uint64_t bytes) {
    if (std::exchange(shown, phase) != phase) {
      show = nullptr;
      show = show_mebibytes("Verifying", total);
    }
    show(std::min(bytes, total));
    return Status();
  };
  return gateway::migrate_to_kvrocks({.folder = host.store_folder()}, host.config.kvrocks, on_step);
}

std::string_view name_of_start(Migration::Start start) {
  constexpr std::array<std::string_view, 4> kNames{"afresh", "resumed", "over", "already_done"};
  return kNames.at(static_cast<size_t>(start));
}

}  // namespace

Status migrate(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  if (host.is_embedded()) {
    return gateway::kCannotMigrate(
        "The settings name no Kvrocks to move to. Give --config a file with engine = \"kvrocks\" "
        "under [store], and a [kvrocks] section.");
  }
  if (!gateway::rocks_store_exists(host.store_folder())) return gateway::no_store_in(host.config);
  SMGATE_ASSIGN(const auto alone, host.lock_data());
  const auto stopped = gateway::FolderLock::keep_gateway_out(host.store_folder());
  if (!stopped && stopped.error().is(gateway::kFolderBusy)) {
    return gateway::kCannotMigrate("A gateway is using " + host.data().string() +
                                   ". Stop it first.");
  }
  SMGATE_TRY(stopped);

  const Result<Migration> done = migrate_with_progress(host);
  if (!done && done.error().is(reason::kOutcomeUnknown)) {
    return gateway::kCannotMigrate("Kvrocks stopped taking writes. Run this again to go on.");
  }
  SMGATE_TRY(done);
  const nlohmann::ordered_json json{{"start", name_of_start(done->start)},
                                    {"tenants", done->tenants},
                                    {"records", done->records},
                                    {"message_ids", done->message_ids},
                                    {"deliveries", done->deliveries},
                                    {"attachments", done->attachments},
                                    {"bytes", done->bytes}};
  if (done->start == Migration::Start::kAlreadyDone) {
    return print_report(arguments, json, "This store has been moved to Kvrocks already.\n");
  }
  return print_report(
      arguments, json,
      fmt::format("Moved and verified {}: {}, {}, {} and {}, {} in all.\n"
                  "Start the gateways with these settings, each with this one's master key. {} is "
                  "unchanged, and no longer used.\n",
                  count_of(done->tenants, "tenant"), count_of(done->records, "record"),
                  count_of(done->message_ids, "message id"),
                  count_of(done->deliveries, "waiting message"),
                  count_of(done->attachments, "attachment"), size_text(done->bytes),
                  host.store_folder().string()));
}

}  // namespace smgate::tools
