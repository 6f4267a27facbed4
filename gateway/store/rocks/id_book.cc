#include "gateway/store/rocks/id_book.h"

namespace smgate::gateway::rocks {

IdBook::IdBook(TenantId tenant, std::span<const Submission> submissions)
    : places_(submissions.size()) {
  // As numbers, the ids sort as their bytes do, and faster.
  using Halves = std::pair<uint64_t, uint64_t>;
  std::vector<std::pair<Halves, size_t>> order(submissions.size());
  for (size_t i = 0; i < submissions.size(); ++i) {
    ByteReader id(submissions[i].letter->id);
    order[i] = {Halves{id.u64(), id.u64()}, i};
  }
  std::ranges::sort(order);
  entries_.reserve(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    const auto& [id, submission] = order[i];
    if (i == 0 || id != order[i - 1].first) {
      entries_.push_back({key::id(tenant, submissions[submission].letter->id)});
    }
    places_[submission] = entries_.size() - 1;
  }
}

Result<IdBook> IdBook::look_up(const Database& database, TenantId tenant,
                               std::span<const Submission> submissions) {
  IdBook book(tenant, submissions);
  const size_t count = book.entries_.size();
  std::vector<rocksdb::Slice> keys(count);
  for (size_t i = 0; i < count; ++i) keys[i] = book.entries_[i].key;
  std::vector<rocksdb::PinnableSlice> values(count);
  std::vector<rocksdb::Status> statuses(count);
  database.db().MultiGet({}, database.ids(), count, keys.data(), values.data(), statuses.data(),
                         /*sorted_input=*/true);

  for (size_t i = 0; i < count; ++i) {
    if (statuses[i].IsNotFound()) continue;
    if (!statuses[i].ok() && !statuses[i].IsCorruption()) return read_error(statuses[i]);
    if (statuses[i].ok()) book.entries_[i].known = KnownId::decode(view_of(values[i]));
    if (book.entries_[i].known) continue;
    // Refusing would lose a message that may be new. If it is not, its reader knows it again.
    database.condition().suspect(statuses[i]);
    database.condition().report("damaged_id", "A damaged message id is taken as never seen");
  }
  return book;
}

void IdBook::remember(size_t submission, KnownId id) {
  Entry& entry = entries_[places_[submission]];
  entry.known = std::move(id);
  entry.is_new = true;
}

void IdBook::write_to(const Database& database, rocksdb::WriteBatch& batch) const {
  for (const Entry& entry : entries_) {
    if (entry.is_new) batch.Put(database.ids(), entry.key, entry.known->encode());
  }
}

}  // namespace smgate::gateway::rocks
