#pragma once

#include "gateway/store/rocks/known_ids.h"

namespace smgate::gateway::rocks {

/// What is known of the ids of one commit's submissions, from the store or from earlier in the
/// commit.
class IdBook {
 public:
  IdBook(TenantId tenant, std::span<const Submission> submissions);

  /// Call it first.
  Status look_up(const KnownIds& ids) { return ids.look_up(tenant_, entries_); }

  // These take a submission's place in the commit.
  const std::optional<KnownId>& known(size_t submission) const {
    return entries_[places_[submission]].known;
  }
  void remember(size_t submission, KnownId id);

  void write_to(const Database& database, rocksdb::WriteBatch& batch) const;
  /// Once the commit is on disk.
  void apply_to(KnownIds& ids);

 private:
  TenantId tenant_;
  std::vector<KnownIds::Entry> entries_;  ///< One for each id.
  std::vector<size_t> places_;            ///< Of each submission's entry.
};

}  // namespace smgate::gateway::rocks
