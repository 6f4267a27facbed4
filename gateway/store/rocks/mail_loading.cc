// RocksMail's start-up.

#include "gateway/store/rocks/keys.h"
#include "gateway/store/rocks/reindex.h"
#include "gateway/store/rocks/rocks_mail.h"

namespace smgate::gateway::rocks {
namespace {

/// Adds a bundle's manifest or progress to the index. False if it makes no sense.
bool load_facet(MailIndex& index, Sequence first, key::Facet facet, ByteView value) {
  if (facet == key::Facet::kManifest) {
    std::optional<Bundle> bundle = Bundle::decode_manifest(value);
    if (!bundle) return false;
    index.add(first, *std::move(bundle));
    return true;
  }
  const auto bundle = index.bundles().find(first);
  if (bundle == index.bundles().end()) return false;
  Bundle::Progress progress = bundle->second.progress;
  if (!progress.decode(value)) return false;
  index.advance(first, std::move(progress));
  return true;
}

}  // namespace

Status RocksMail::load() {
  SMGATE_ASSIGN(const Database::Hold hold, database_.hold());
  SMGATE_ASSIGN(const uint64_t newest, database_.number(key::kNewestSendTime));
  newest_send_time_ = decode_time(newest);
  if (!database_.options().read_only) ids_.refill_sieve();
  const std::array head_prefix{key::kHeadPrefix};
  SMGATE_TRY(database_.scan(database_.meta(), head_prefix, [&](ByteView tenant, ByteView head) {
    TenantMail& mail = mail_of(TenantId{ByteReader(tenant).u64()});
    mail.head = mail.numbered = ByteReader(head).u64();
    return Status();
  }));

  SMGATE_ASSIGN(const bool sound, load_index());
  SMGATE_ASSIGN(const uint64_t has_gaps, database_.number(key::kReindex));
  if (sound && has_gaps == 0) return {};
  database_.condition().report(
      "damaged_index",
      "Part of the index of mail is damaged. Starting the gateway rebuilds "
      "it, and acknowledged mail may then be delivered again");
  if (database_.options().read_only) return {};
  SMGATE_TRY(reindex(database_));
  for (auto& [tenant, mail] : tenants_) mail.index = {};
  SMGATE_TRY(load_index());
  return {};
}

Result<bool> RocksMail::load_index() {
  bool sound = true;
  SMGATE_TRY(database_.scan(database_.index(), {}, [&](ByteView index_key, ByteView value) {
    ByteReader reader(index_key);
    MailIndex& index = mail_of(TenantId{reader.u64()}).index;
    const Sequence first = reader.u64();
    sound &= load_facet(index, first, key::Facet{reader.u8()}, value);
    return Status();
  }));
  return sound;
}

}  // namespace smgate::gateway::rocks
