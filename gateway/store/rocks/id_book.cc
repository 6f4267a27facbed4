#include "gateway/store/rocks/id_book.h"

namespace smgate::gateway::rocks {

IdBook::IdBook(TenantId tenant, std::span<const Submission> submissions) : tenant_(tenant) {
  boost::unordered_flat_map<LetterId, size_t, std::hash<LetterId>> seen(submissions.size());
  entries_.reserve(submissions.size());
  places_.reserve(submissions.size());
  for (const Submission& submission : submissions) {
    const auto [place, is_first] = seen.try_emplace(submission.letter->id, entries_.size());
    if (is_first) entries_.push_back({submission.letter->id});
    places_.push_back(place->second);
  }
}

void IdBook::remember(size_t submission, KnownId id) {
  KnownIds::Entry& entry = entries_[places_[submission]];
  entry.known = std::move(id);
  entry.is_new = true;
}

void IdBook::write_to(const Database& database, rocksdb::WriteBatch& batch) const {
  for (const auto& [id, known, is_new] : entries_) {
    if (is_new) batch.Put(database.ids(), key::id(tenant_, id), known->encode());
  }
}

void IdBook::apply_to(KnownIds& ids) {
  ids.prefetch(tenant_, entries_);  // The commit since the lookup has flushed the CPU's caches.
  for (auto& [id, known, is_new] : entries_) {
    if (is_new) ids.add(tenant_, id, *std::move(known));
  }
}

}  // namespace smgate::gateway::rocks
