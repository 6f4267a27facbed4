#include "gateway/store/vault.h"

#include "base/byte_io.h"
#include "base/reasons.h"

namespace smgate::gateway {
namespace {

Bytes place_of(RecordKind kind, uint64_t id) {
  return ByteWriter().u8(static_cast<uint8_t>(kind)).u64(id).take();
}

}  // namespace

Vault::Vault(engine::Engine engine, RecordStore& store, TenantId tenant, const DataKey& key)
    : engine_(std::move(engine)), store_(store), tenant_(tenant), sealer_(engine_, tenant, key) {}

Status Vault::open() {
  SMGATE_ASSIGN(version_, store_.version(tenant_));
  return {};
}

Status Vault::load(RecordKind kind, const RecordStore::Visitor& visit) const {
  return store_.scan(tenant_, kind, [&](uint64_t id, ByteView sealed) -> Status {
    const Bytes place = place_of(kind, id);
    Sealer::Job job{&sealer_, place, sealed};
    Sealer::open(engine_, {&job, 1});
    if (!job.ok) {
      return reason::kDamaged("Record " + std::to_string(id) + " of tenant " +
                              std::to_string(number_of(tenant_)) +
                              " does not open under its key; restore the store from a backup.");
    }
    Status status = visit(id, job.output);
    wipe(job.output);
    return status;
  });
}

Status Vault::write(RecordChange change) {
  std::vector<RecordChange> changes;
  changes.push_back(std::move(change));  // A braced list would copy the plaintext.
  return write_all(std::move(changes));
}

Status Vault::write_all(std::vector<RecordChange> changes) {
  if (changes.empty()) return {};
  for (RecordChange& change : changes) {
    if (!change.value) continue;
    const Bytes place = place_of(change.kind, change.id);
    Sealer::Job job{&sealer_, place, *change.value};
    Sealer::seal(engine_, {&job, 1});
    wipe(*change.value);
    change.value = std::move(job.output);
  }
  if (closed_) return reason::kUnknownTenant("The tenant has been deleted.");
  SMGATE_TRY(store_.write(tenant_, version_, changes));
  ++version_;
  return {};
}

}  // namespace smgate::gateway
