#pragma once

#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/mail_index.h"

namespace smgate::gateway::rocks {

/// Changes to one tenant's mail. They are decided against the index, then written, and reach the
/// index only once they are on disk, so that readers never see what a crash could take back.
class MailPlan {
 public:
  /// New deliveries are numbered after `head`.
  MailPlan(TenantId tenant, const MailIndex& index, Sequence head, Time now)
      : tenant_(tenant), index_(index), head_(head), now_(now) {}

  /// Removes a delivery. False if it was not waiting.
  bool settle(Sequence sequence);

  bool settles(Sequence first, uint32_t slot) const {
    const auto found = advanced_.find(first);
    return found != advanced_.end() && found->second.done[slot];
  }

  /// Puts a letter in those of its mailboxes that have room.
  Verdict file(const Letter& letter, bool notice, const Quota& quota);

  /// Replaces a bundle's letters with fewer of them.
  void rewrite(Sequence first, Bytes letters);

  Sequence head() const { return head_; }

  void write_to(const Database& database, rocksdb::WriteBatch& batch);
  void apply_to(MailIndex& index);

 private:
  struct NewBundle {
    Sequence first = 0;
    Bundle bundle;
    ByteWriter letters;
  };

  NewBundle& bundle_with_room(size_t bytes);
  Bundle::Progress& progress_of(Sequence first, const Bundle& bundle);

  TenantId tenant_;
  const MailIndex& index_;
  Sequence head_;
  Time now_;

  std::vector<NewBundle> added_;
  std::map<Sequence, Bundle::Progress> advanced_;
  std::map<Sequence, Bytes> rewritten_;
  boost::unordered_flat_map<MailboxId, std::array<uint32_t, 2>> added_depth_;
  uint64_t added_bytes_ = 0;

  // Of the letter being filed; kept for their buffers.
  std::vector<Placement> placements_;
  std::vector<Bundle::Slot> slots_;
};

}  // namespace smgate::gateway::rocks
