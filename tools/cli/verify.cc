// `smgate verify`.

#include <fmt/core.h>

#include "base/reasons.h"
#include "gateway/store/rocks/inspection.h"
#include "tools/cli/shelf.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

using gateway::Backup;
using gateway::RocksOptions;
using gateway::Verification;
using gateway::WrappedKey;
using nlohmann::ordered_json;

Result<Verification> check_what_is_named(const Host& host, const HostArguments& arguments) {
  if (!arguments.backups.empty()) {
    SMGATE_ASSIGN(const Shelf shelf, Shelf::open(arguments.backups));
    SMGATE_ASSIGN(const Backup backup, shelf.pick(arguments.backup_id));
    return shelf.check(host, backup);
  }
  Verification found;
  SMGATE_TRY(with_still_store(host, [&](const RocksOptions& store) -> Status {
    SMGATE_ASSIGN(const Bytes stored, gateway::wrapped_key_in(store));
    SMGATE_ASSIGN(const WrappedKey wrapped, WrappedKey::parse(stored));
    SMGATE_ASSIGN(const auto key, gateway::unwrap_with(host.engine, host.key_source, wrapped));
    found = gateway::verify_store(host.config, host.engine, store, key,
                                  show_mebibytes("Checking", bytes_in(store.folder)));
    return {};
  }));
  return found;
}

}  // namespace

Status verify(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  Result<Verification> found = check_what_is_named(host, arguments);
  if (!found && found.error().is(reason::kDamaged)) {
    found = Verification{.damage = {{"store", found.error().message}}};
  }
  SMGATE_TRY(found);
  ordered_json json{
      {"tenants", found->tenants}, {"bytes", found->bytes}, {"damage", ordered_json::array()}};
  std::string text;
  for (const auto& [kind, what] : found->damage) {
    json["damage"].push_back({{"kind", kind}, {"what", what}});
    text += what + "\n";
  }
  text +=
      fmt::format("Checked {} and {} of mail and attachments: {}.\n",
                  count_of(found->tenants, "tenant"), size_text(found->bytes),
                  found->damage.empty() ? "no damage" : count_of(found->damage.size(), "fault"));
  SMGATE_TRY(print_report(arguments, json, text));
  if (found->damage.empty()) return {};
  return reason::kDamaged("There is damage. docs/operations.md says what to do about each kind.");
}

}  // namespace smgate::tools
