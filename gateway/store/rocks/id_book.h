#pragma once

#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/known_id.h"

namespace smgate::gateway::rocks {

/// What is known of the ids of one commit's submissions, from the store or from earlier in the
/// commit. It reads and writes them in the order of their keys, so that each search in RocksDB
/// finds much of its way in the cache.
class IdBook {
 public:
  static Result<IdBook> look_up(const Database& database, TenantId tenant,
                                std::span<const Submission> submissions);

  // These take a submission's place in the commit.
  const std::optional<KnownId>& known(size_t submission) const {
    return entries_[places_[submission]].known;
  }
  void remember(size_t submission, KnownId id);

  void write_to(const Database& database, rocksdb::WriteBatch& batch) const;

 private:
  struct Entry {
    Bytes key;
    std::optional<KnownId> known{};
    bool is_new = false;
  };

  IdBook(TenantId tenant, std::span<const Submission> submissions);

  std::vector<Entry> entries_;  ///< Sorted, with one for each id.
  std::vector<size_t> places_;  ///< Of each submission's entry.
};

}  // namespace smgate::gateway::rocks
