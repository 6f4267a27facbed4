#include "gateway/maintenance/verify.h"

#include "gateway/scrub/scrub.h"
#include "gateway/store/rocks/inspection.h"

namespace smgate::gateway {
namespace {

void note_fault(std::string_view name, std::string_view line, Verification& found) {
  constexpr std::string_view kPrefix = "damaged_";
  if (name.starts_with(kPrefix)) {
    found.damage.push_back({std::string(name.substr(kPrefix.size())), std::string(line)});
  } else if (name == "scrub_failed") {
    found.damage.push_back({"store", std::string(line)});
  }
}

/// Those of an owner that is no tenant. Loading the tenants checks the rest.
void check_own_records(const Context& context, TenantId owner, const DataKey& key,
                       std::vector<Damage>& damage) {
  RecordStore& records = context.store.records();
  const Vault vault(context.engine, records, owner, key);
  const std::string whose = owner == kDeployment ? "the deployment" : "the audit log";
  const auto ignore = [](uint64_t /*id*/, ByteView /*value*/) { return Status(); };
  for (int number = 1; number <= UINT8_MAX; ++number) {
    const auto kind = static_cast<RecordKind>(number);
    if (kind == RecordKind::kTenant || kind == RecordKind::kWrappedKey) continue;
    if (vault.load(kind, ignore)) continue;
    const Status read = records.scan(owner, kind, [&](uint64_t id, ByteView /*sealed*/) {
      if (!vault.load(kind, ignore, id, 1)) {
        damage.push_back({"record", "Record " + std::to_string(id) + " of kind " +
                                        std::to_string(number) + " of " + whose +
                                        " does not open under its key."});
      }
      return Status();
    });
    if (read) continue;
    damage.push_back({"record", "The records of " + whose + ": " + read.error().message});
    return;
  }
}

Status check_contents(const Config& config, const engine::Engine& engine, Store& store,
                      const DataKey& key, const OnProgress& progress, Verification& found) {
  Counters counters;
  counters.on_fault = [&](std::string_view name, std::string_view line) {
    note_fault(name, line, found);
  };
  // By this clock nothing has expired, and no tenant is ever due for a second pass.
  const Context context{config, engine, store, counters, [] { return Time(); }};
  for (const TenantId owner : {kDeployment, kAuditLog}) {
    check_own_records(context, owner, key, found.damage);
  }

  Vault deployment(engine, store.records(), kDeployment, key);
  SMGATE_TRY(deployment.open());
  Tenants tenants(context, deployment);
  SMGATE_TRY(tenants.load());
  found.tenants = tenants.list_after("").size();
  Scrub scrub(context, tenants);
  while (const uint64_t bytes = scrub.step()) progress(found.bytes += bytes);
  return {};
}

}  // namespace

Verification verify_store(const Config& config, const engine::Engine& engine, RocksOptions store,
                          const DataKey& key, const OnProgress& progress) {
  store.read_only = true;
  Verification found;
  const auto check = [&]() -> Status {
    SMGATE_ASSIGN(const auto tables, damaged_tables_in(store));
    for (const std::string& table : tables) found.damage.push_back({"file", table});
    SMGATE_ASSIGN(const auto opened, open_rocks_store(store));
    Status checked = check_contents(config, engine, *opened, key, progress, found);
    for (const Incident& incident : opened->take_incidents()) {
      note_fault(incident.fault, incident.line, found);
    }
    return checked;
  };
  if (const Status checked = check(); !checked) {
    found.damage.push_back({"store", "The check ended early. " + checked.error().message});
  }
  return found;
}

}  // namespace smgate::gateway
