#include "gateway/store/kvrocks/migration.h"

#include "gateway/store/kvrocks/reading.h"
#include "gateway/store/kvrocks/transfer.h"

namespace smgate::gateway {
namespace kvrocks {
namespace {

Status put(Group& group, const Bytes& hash, const Bytes& field, const Bytes& value) {
  SMGATE_TRY(group.run({"put", kDeployment, {hash, field, value}}));
  return {};
}

Status check_is_empty(const Groups& target) {
  for (const auto& group : target.all()) {
    SMGATE_ASSIGN(const Reply tenants, Reading(*group).ask({"HLEN", key::kTenants}));
    if (tenants.number == 0) continue;
    return kCannotMigrate("Kvrocks group " + group->name() +
                          " holds a store that a gateway has used. Migrate into empty groups.");
  }
  return {};
}

Status discard_copy(const Groups& target) {
  for (const auto& group : target.all()) {
    SMGATE_ASSIGN(const Reply tenants, Reading(*group).ask({"HKEYS", key::kTenants}));
    for (const Reply& tenant : tenants.items) {
      for (bool more = true; more;) {
        SMGATE_ASSIGN(const Outcome outcome,
                      group->run({"discard", TenantId{number_in(tenant.text)}}));
        more = outcome.answer.number != 0;
      }
    }
  }
  return {};
}

/// Leaves the target marked as the unfinished copy of this very revision of the source.
Result<Migration::Start> begin_migration(const rocks::Export& source, Groups& target) {
  Group& first = target.first();
  const Bytes epoch = u64(source.epoch());
  const Bytes revision = u64(source.revision());
  SMGATE_ASSIGN(const Reply mark,
                Reading(first).ask({"HMGET", key::kMigration, "source", "revision", "verified"}));
  if (mark[0].is_nil()) SMGATE_TRY(check_is_empty(target));
  SMGATE_ASSIGN(const Outcome claimed, first.run(claim(key::kMigration, "source", epoch)));
  if (claimed.answer.text != epoch) {
    return kCannotMigrate(
        "Another embedded store has been migrated to these Kvrocks groups, "
        "wholly or in part. Migrate into empty groups.");
  }
  const bool is_unchanged = mark[1].text == revision;
  if (!mark[2].is_nil()) {
    if (is_unchanged) return Migration::Start::kAlreadyDone;
    return kCannotMigrate(
        "This store has been migrated already, and a gateway has written to it "
        "since. Kvrocks lacks those writes; to have them, migrate into empty groups.");
  }
  if (is_unchanged) return Migration::Start::kResumed;
  SMGATE_TRY(put(first, key::kMigration, "revision", ""));
  SMGATE_TRY(discard_copy(target));
  SMGATE_TRY(put(first, key::kMigration, "revision", revision));
  return mark[0].is_nil() ? Migration::Start::kAfresh : Migration::Start::kOver;
}

Status copy_and_compare(const rocks::Export& source, Groups& target,
                        const Migration::OnStep& on_step, Migration& report) {
  uint64_t bytes = 0;
  const auto transfer = [&](Migration::Phase phase, TenantId tenant) {
    return Transfer{source, target, tenant,
                    [&, phase](uint64_t more) { return on_step(phase, bytes += more); }};
  };
  for (const TenantId tenant : source.tenants()) {
    SMGATE_TRY(copy_tenant(transfer(Migration::Phase::kCopying, tenant)));
  }
  // The source has forgotten the ids from before its floor, so no group may accept them.
  for (const auto& group : target.all()) {
    SMGATE_TRY(put(*group, key::kGroup, "floor", u64(encode_time(source.purge_floor()))));
  }
  bytes = 0;
  for (const TenantId tenant : source.tenants()) {
    SMGATE_TRY(compare_tenant(transfer(Migration::Phase::kVerifying, tenant), report));
    if (!is_reserved(tenant)) ++report.tenants;
  }
  return {};
}

}  // namespace
}  // namespace kvrocks

Result<Migration> migrate_to_kvrocks(const RocksOptions& from, const Config::Kvrocks& to,
                                     const Migration::OnStep& on_step) {
  SMGATE_ASSIGN(const auto source, rocks::Export::open(from));
  SMGATE_ASSIGN(const auto target, kvrocks::Groups::open(to));
  Migration report;
  SMGATE_ASSIGN(report.start, kvrocks::begin_migration(*source, *target));
  if (report.start == Migration::Start::kAlreadyDone) return report;

  const Status status = kvrocks::copy_and_compare(*source, *target, on_step, report);
  if (!status && status.error().is(kCannotMigrate)) {
    SMGATE_TRY(kvrocks::put(target->first(), kvrocks::key::kMigration, "revision", ""));
  }
  SMGATE_TRY(status);
  SMGATE_TRY(kvrocks::put(target->first(), kvrocks::key::kMigration, "verified", ""));
  return report;
}

}  // namespace smgate::gateway
