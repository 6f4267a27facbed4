#include "gateway/store/vault.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "gateway/store/errors.h"

namespace smgate::gateway {
namespace {

Bytes place_of(RecordKind kind, uint64_t id) {
  return ByteWriter().u8(static_cast<uint8_t>(kind)).u64(id).take();
}

/// Whether it is safe to go on without one record of the kind.
bool is_dispensable(RecordKind kind) {
  return kind == RecordKind::kTenant || kind == RecordKind::kUser || kind == RecordKind::kGroup ||
         kind == RecordKind::kToken || kind == RecordKind::kNamedKey;
}

}  // namespace

Vault::Vault(engine::Engine engine, RecordStore& store, TenantId tenant, const DataKey& key)
    : engine_(std::move(engine)), store_(store), tenant_(tenant), sealer_(engine_, tenant, key) {}

Status Vault::open() {
  SMGATE_ASSIGN(version_, store_.version(tenant_));
  return {};
}

Status Vault::load(RecordKind kind, const RecordStore::Visitor& visit, uint64_t first_id,
                   size_t count) const {
  const auto open_one = [&](uint64_t id, ByteView sealed) -> Status {
    Result<Bytes> value = unseal(kind, id, sealed);
    if (!value) {
      if (!report_damage_ || !is_dispensable(kind)) return value.error();
      report_damage_(value.error().message);
      return {};
    }
    Status status = visit(id, *value);
    wipe(*value);
    return status;
  };
  return store_.scan_range(tenant_, kind, first_id, count, open_one);
}

Status Vault::follow(RecordKind kind, const Follower& apply) {
  const std::scoped_lock lock(mutex_);
  SMGATE_TRY(load(kind, [&](uint64_t id, ByteView value) { return apply(id, value); }));
  watch(kind, apply);
  return {};
}

void Vault::watch(RecordKind kind, const Follower& apply) {
  watch(std::set{kind}, [apply](std::span<const RecordChange> changes) -> Status {
    for (const RecordChange& change : changes) {
      std::optional<ByteView> value;
      if (change.value) value = ByteView(*change.value);
      SMGATE_TRY(apply(change.id, value));
    }
    return {};
  });
}

void Vault::watch(std::set<RecordKind> kinds, BatchFollower apply) {
  const std::scoped_lock lock(mutex_);
  followings_.push_back({std::move(kinds), std::move(apply)});
}

Status Vault::catch_up() {
  SMGATE_ASSIGN(const RecordDelta delta, look_ahead());
  return delta.version > version_ ? absorb(delta) : Status();
}

Status Vault::absorb(const RecordDelta& delta) {
  const std::scoped_lock lock(mutex_);
  // Another thread may have got further meanwhile.
  if (delta.version <= version_) return {};
  for (const Following& following : followings_) SMGATE_TRY(tell(following, delta.changes));
  version_ = delta.version;
  return {};
}

Status Vault::tell(const Following& following, const std::vector<RecordChange>& sealed) const {
  std::vector<RecordChange> opened;
  const auto open_and_apply = [&]() -> Status {
    for (const auto& [kind, id, value] : sealed) {
      if (!following.kinds.contains(kind)) continue;
      opened.push_back({kind, id, std::nullopt});
      if (!value) continue;
      SMGATE_ASSIGN(opened.back().value, unseal(kind, id, *value));
    }
    return opened.empty() ? Status() : following.apply(opened);
  };
  Status status = open_and_apply();
  for (RecordChange& change : opened) {
    if (change.value) wipe(*change.value);
  }
  return status;
}

Result<Bytes> Vault::unseal(RecordKind kind, uint64_t id, ByteView sealed) const {
  const Bytes place = place_of(kind, id);
  Sealer::Job job{&sealer_, place, sealed};
  Sealer::open(engine_, {&job, 1});
  if (job.ok) return std::move(job.output);
  return reason::kDamaged("Record " + std::to_string(id) + " of tenant " +
                          std::to_string(number_of(tenant_)) +
                          " does not open under its key; restore the store from a backup.");
}

Status Vault::write(RecordChange change) {
  std::vector<RecordChange> changes;
  changes.push_back(std::move(change));  // A braced list would copy the plaintext.
  return write_all(std::move(changes));
}

Status Vault::write_all(std::vector<RecordChange> changes) {
  if (changes.empty()) return {};
  for (RecordChange& change : changes) {
    if (!change.value || change.kind == RecordKind::kWrappedKey) continue;
    const Bytes place = place_of(change.kind, change.id);
    Sealer::Job job{&sealer_, place, *change.value};
    Sealer::seal(engine_, {&job, 1});
    wipe(*change.value);
    change.value = std::move(job.output);
  }
  const std::scoped_lock lock(mutex_);
  if (closed_) return tenant_deleted();
  SMGATE_TRY(store_.write(tenant_, version_, changes));
  ++version_;
  if (on_write_) on_write_();
  return {};
}

}  // namespace smgate::gateway
