#include "gateway/store/rocks/known_ids.h"

#include <pthread.h>

#include "base/sleep.h"
#include "gateway/store/rocks/courtesy.h"
#include "gateway/store/rocks/families.h"

namespace smgate::gateway::rocks {
namespace {

using Properties = rocksdb::DB::Properties;

/// A generation is a megabyte, and is dropped whole.
constexpr size_t kIdsPerGeneration = 13'000;
/// Time for a damaged table to be salvaged, or for a failed disk to recover.
constexpr auto kRestAfterFailedScan = std::chrono::seconds(30);

std::optional<uint64_t> property_of(const Database& database, const std::string& name) {
  uint64_t value = 0;
  const bool known = database.db().GetIntProperty(database.ids(), name, &value);
  return known ? std::optional(value) : std::nullopt;
}

/// No fewer than the ids that a lookup in the tables would miss. Unknown during a flush, whose
/// buffer leaves the count a moment before its table can be read.
std::optional<uint64_t> count_buffered(const Database& database) {
  // In the order in which ids move on, so that none slips between two readings.
  const std::optional active = property_of(database, Properties::kNumEntriesActiveMemTable);
  const std::optional retired = property_of(database, Properties::kNumEntriesImmMemTables);
  const std::optional flushes = property_of(database, Properties::kNumRunningFlushes);
  return active && retired && flushes == 0U ? std::optional(*active + *retired) : std::nullopt;
}

}  // namespace

size_t KnownIds::Hash::operator()(const Key& key) const {
  // An id is a keyed hash already, so nobody can choose ids that collide.
  return std::hash<LetterId>()(key.second) ^ number_of(key.first);
}

KnownIds::KnownIds(const Database& database)
    : database_(database),
      sieve_(database.options().read_only ? 0 : sieve_bytes(database.options())) {}

void KnownIds::prefetch(TenantId tenant, std::span<const Entry> entries) const {
  for (const Entry& entry : entries) sieve_.prefetch(Hash()({tenant, entry.id}));
}

Status KnownIds::look_up(TenantId tenant, std::span<Entry> entries) const {
  prefetch(tenant, entries);
  const bool is_sieving = is_sieving_;
  for (Entry& entry : entries) {
    const Key key{tenant, entry.id};
    if (is_sieving && !sieve_.may_have(Hash()(key))) continue;
    SMGATE_ASSIGN(entry.known, find(key));
  }
  return {};
}

Result<std::optional<KnownId>> KnownIds::find(const Key& key) const {
  for (const Generation& generation : buffered_) {
    const auto found = generation.find(key);
    if (found != generation.end()) return std::optional(found->second);
  }
  rocksdb::PinnableSlice value;
  const rocksdb::Status status =
      database_.db().Get(tables_only(), database_.ids(), key::id(key.first, key.second), &value);
  if (!status.ok() && !status.IsNotFound() && !status.IsCorruption()) return read_error(status);
  std::optional<KnownId> known = status.ok() ? KnownId::decode(view_of(value)) : std::nullopt;
  if (!known && !status.IsNotFound()) {
    // Refusing would lose a message that may be new. If it is not, its reader knows it again.
    database_.condition().suspect(status);
    database_.condition().report("damaged_id", "A damaged message id is taken as never seen");
  }
  return known;
}

void KnownIds::add(TenantId tenant, const LetterId& id, KnownId known) {
  if (buffered_.empty() || buffered_.front().size() == kIdsPerGeneration) {
    start_generation();
    if (is_sieve_stale()) refill_sieve();
  }
  const Key key{tenant, id};
  buffered_.front().insert_or_assign(key, std::move(known));
  sieve_.mark(Hash()(key));
  ++added_since_refill_;
}

bool KnownIds::is_sieve_stale() const {
  // So that refills read no more ids than are added, however wrong RocksDB's estimate is.
  if (added_since_refill_ <= std::max<size_t>(sieve_.capacity(), found_in_refill_)) return false;
  const std::optional stored = property_of(database_, Properties::kEstimateNumKeys);
  return stored && *stored < (found_in_refill_ + added_since_refill_) / 2;
}

void KnownIds::start_generation() {
  if (const std::optional<uint64_t> count = count_buffered(database_)) {
    const size_t needed = (*count + kIdsPerGeneration - 1) / kIdsPerGeneration;
    if (buffered_.size() > needed) buffered_.resize(needed);
  }
  buffered_.emplace_front().reserve(kIdsPerGeneration);
}

void KnownIds::refill_sieve() {
  added_since_refill_ = 0;
  if (filler_.joinable() && !is_sieving_) return;
  filler_ =
      std::jthread([this, has_marks = is_sieving_.exchange(false)](const std::stop_token& stop) {
        pthread_setname_np(pthread_self(), "sieve");
        Courtesy::give_way();
        // An id is marked only once it is stored. So if this wipes its mark, the scan will find it.
        if (has_marks) sieve_.clear();
        while (!mark_stored(stop)) {
          if (!sleep_for(stop, kRestAfterFailedScan)) return;
        }
        is_sieving_ = true;
      });
}

bool KnownIds::mark_stored(const std::stop_token& stop) {
  const Result<Database::Hold> hold = database_.hold();
  if (!hold) return false;
  rocksdb::ReadOptions once;
  once.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> at(database_.db().NewIterator(once, database_.ids()));
  size_t found = 0;
  for (at->SeekToFirst(); at->Valid(); at->Next(), ++found) {
    // The hold must not keep a store that has failed from being reopened.
    if (stop.stop_requested() || !database_.condition().health()) return false;
    ByteReader whole_key(view_of(at->key()));
    sieve_.mark(Hash()({TenantId{whole_key.u64()}, whole_key.fixed<LetterId>()}));
  }
  found_in_refill_ = found;
  database_.condition().suspect(at->status());
  return at->status().ok();
}

}  // namespace smgate::gateway::rocks
