#include "gateway/store/rocks/export.h"

#include "gateway/store/rocks/blob_plan.h"
#include "gateway/store/rocks/bundle.h"

namespace smgate::gateway::rocks {
namespace {

Error cannot_export(const std::string& what) {
  return reason::kDamaged("The embedded store has a damaged " + what +
                          ". `smgate verify` says what to do about it.");
}

Status export_bundle(const Database& database, TenantId tenant, Sequence first, ByteView manifest,
                     const std::function<Status(const Export::Waiting&)>& visit) {
  std::optional<Bundle> bundle = Bundle::decode_manifest(manifest);
  Bytes value;
  rocksdb::Status status = database.db().Get(
      {}, database.index(), key::index(tenant, first, key::Facet::kProgress), &value);
  if (!status.ok() && !status.IsNotFound()) return read_error(status);
  if (!bundle || (status.ok() && !bundle->progress.decode(value))) return cannot_export("index");

  std::vector<uint32_t> slots;
  for (uint32_t slot = 0; slot < bundle->slots.size(); ++slot) {
    if (!bundle->progress.done[slot]) slots.push_back(slot);
  }
  status = database.db().Get({}, database.log(), key::bundle(tenant, first), &value);
  if (!status.ok() && !status.IsNotFound()) return read_error(status);
  const auto letters = status.ok() ? pick_letters(value, slots) : std::nullopt;
  if (!letters) return cannot_export("bundle of letters");

  size_t found = 0;
  for (const auto& [letter, placements] : *letters) {
    Export::Waiting waiting{letter, bundle->entry_at(placements.at(0).slot).notice};
    for (const Placement& place : placements) waiting.sequences.push_back(first + place.slot);
    found += placements.size();
    SMGATE_TRY(visit(waiting));
  }
  if (found != slots.size()) return cannot_export("bundle of letters");
  return {};
}

Bytes keys_of(TenantId tenant) { return encode_number(number_of(tenant)); }

}  // namespace

Result<std::unique_ptr<Export>> Export::open(RocksOptions options) {
  options.read_only = true;
  SMGATE_ASSIGN(auto database, Database::open(options));
  std::unique_ptr<Export> opened(new Export(options, std::move(database)));
  SMGATE_TRY(opened->load());
  return opened;
}

Export::Export(const RocksOptions& options, std::unique_ptr<Database> database)
    : database_(std::move(database)), files_(options) {}

Export::~Export() = default;

Status Export::load() {
  SMGATE_ASSIGN(const auto hold, database_->hold());
  revision_ = database_->db().GetLatestSequenceNumber();
  SMGATE_ASSIGN(const uint64_t index_has_gaps, database_->number(key::kReindex));
  if (index_has_gaps != 0) {
    return reason::kDamaged(
        "Part of the index of mail is damaged. Start and stop the gateway once, which rebuilds "
        "it.");
  }
  for (const Bytes& example : {key::version(kDeployment), key::head(kDeployment)}) {
    SMGATE_TRY(
        database_->scan(database_->meta(), ByteView(example).first(1), [&](ByteView id, ByteView) {
          tenants_.insert(TenantId{ByteReader(id).u64()});
          return Status();
        }));
  }
  return load_blobs(*database_, catalogue_,
                    [&](TenantId tenant, const Blob&) { tenants_.insert(tenant); });
}

uint64_t Export::epoch() const { return database_->epoch(); }

Time Export::purge_floor() const { return database_->purge_floor(); }

Status Export::records(TenantId tenant,
                       const std::function<Status(const RecordChange&)>& visit) const {
  SMGATE_ASSIGN(const auto hold, database_->hold());
  return database_->scan(database_->meta(), key::records(tenant),
                         [&](ByteView name, ByteView value) {
                           ByteReader reader(name);
                           return visit({RecordKind{reader.u8()}, reader.u64(), value.copy()});
                         });
}

Status Export::ids(TenantId tenant,
                   const std::function<Status(const LetterId&, const KnownId&)>& visit) const {
  SMGATE_ASSIGN(const auto hold, database_->hold());
  return database_->scan(database_->ids(), keys_of(tenant), [&](ByteView id, ByteView value) {
    const std::optional<KnownId> known = KnownId::decode(value);
    if (!known) return Status(cannot_export("message id"));
    if (known->sent_at < purge_floor()) return Status();
    return visit(ByteReader(id).fixed<LetterId>(), *known);
  });
}

Status Export::letters(TenantId tenant, const std::function<Status(const Waiting&)>& visit) const {
  SMGATE_ASSIGN(const auto hold, database_->hold());
  return database_->scan(database_->index(), keys_of(tenant), [&](ByteView name, ByteView value) {
    ByteReader reader(name);
    const Sequence first = reader.u64();
    if (key::Facet{reader.u8()} != key::Facet::kManifest) return Status();
    return export_bundle(*database_, tenant, first, value, visit);
  });
}

}  // namespace smgate::gateway::rocks
