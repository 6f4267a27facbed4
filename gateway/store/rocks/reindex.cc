#include "gateway/store/rocks/reindex.h"

#include <map>
#include <numeric>
#include <set>

#include "gateway/store/rocks/bundle.h"
#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {
namespace {

/// More than any bundle has.
constexpr uint32_t kMostSlots = 1 << 16;

/// What `index` has of one bundle.
struct Facets {
  std::optional<Bundle> manifest;
  std::optional<Bytes> progress;
};

/// The manifest that a bundle's letters imply. Slots that were rewritten away are done. Whether a
/// letter is a notice is not stored with it, so each counts as a message.
std::optional<Bundle> manifest_for(ByteView letters) {
  std::vector<uint32_t> every_slot(kMostSlots);
  std::iota(every_slot.begin(), every_slot.end(), 0);
  const auto picked = pick_letters(letters, every_slot);
  if (!picked || picked->empty()) return std::nullopt;

  Bundle bundle{picked->front().letter->accepted_at};
  for (const auto& [letter, placements] : *picked) {
    const size_t next = bundle.slots.size();
    if (placements.front().slot < next ||
        !std::ranges::is_sorted(placements, {}, &Placement::slot)) {
      return std::nullopt;
    }
    std::vector<Bundle::Slot> slots(placements.back().slot + 1 - next);
    for (const auto& [slot, copy] : placements) {
      slots[slot - next] = {.mailbox = letter->copies[copy].mailbox,
                            .archive = letter->copies[copy].archive};
    }
    ByteWriter stored;
    append_letter(stored, *letter, placements);
    const size_t shared = letter->cover.size() + letter->body.size();
    const size_t delivery = shared + (stored.size() - shared) / placements.size();
    bundle.add(
        {letter->expires_at, static_cast<uint32_t>(stored.size()), static_cast<uint32_t>(delivery)},
        slots);
  }
  return bundle;
}

}  // namespace

Status reindex(const Database& database) {
  SMGATE_ASSIGN(const Database::Hold hold, database.hold_for_writing());
  std::map<Bytes, Facets> indexed;  // By the bundle's key.
  std::set<Bytes> whole;
  SMGATE_TRY(database.scan(database.index(), {}, [&](ByteView index_key, ByteView value) {
    const Bytes bundle_key = ByteView(index_key.first(index_key.size() - 1)).copy();
    Facets& facets = indexed[bundle_key];
    if (key::Facet{index_key[index_key.size() - 1]} == key::Facet::kManifest) {
      facets.manifest = Bundle::decode_manifest(value);
    } else {
      facets.progress = value.copy();
    }
    return Status();
  }));

  rocksdb::WriteBatch batch;
  const auto key_of = [](const Bytes& bundle_key, key::Facet facet) {
    return bundle_key + static_cast<char>(facet);
  };
  for (auto& [bundle_key, facets] : indexed) {
    if (facets.manifest &&
        (!facets.progress || facets.manifest->progress.decode(*facets.progress))) {
      whole.insert(bundle_key);
    } else {
      batch.Delete(database.index(), key_of(bundle_key, key::Facet::kManifest));
      batch.Delete(database.index(), key_of(bundle_key, key::Facet::kProgress));
    }
  }

  SMGATE_TRY(database.scan(database.log(), {}, [&](ByteView log_key, ByteView letters) {
    const Bytes bundle_key = log_key.copy();
    if (whole.contains(bundle_key)) return Status();
    const Facets& facets = indexed[bundle_key];
    std::optional<Bundle> bundle = manifest_for(letters);
    if (!bundle) {
      database.condition().report("damaged_mail", "A bundle and its manifest are both unreadable");
      batch.Delete(database.log(), bundle_key);
      return Status();
    }
    Bundle::Progress& progress = bundle->progress;
    if (facets.progress) progress.decode(*facets.progress);
    progress.disk_bytes = letters.size();
    for (size_t slot = 0; slot < bundle->slots.size(); ++slot) {
      if (bundle->slots[slot].mailbox == MailboxId{}) progress.done[slot] = true;
    }
    batch.Put(database.index(), key_of(bundle_key, key::Facet::kManifest),
              bundle->encode_manifest());
    batch.Put(database.index(), key_of(bundle_key, key::Facet::kProgress), progress.encode());
    return Status();
  }));
  batch.Delete(database.meta(), key::kReindex);
  return database.write(batch);
}

}  // namespace smgate::gateway::rocks
