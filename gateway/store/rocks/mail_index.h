#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "gateway/store/rocks/bundle.h"

namespace smgate::gateway::rocks {

/// Where one tenant's unacknowledged mail is, in memory. Start-up rebuilds it from the manifests.
/// Not thread-safe.
class MailIndex {
 public:
  using Bundles = std::map<Sequence, Bundle>;

  /// A delivery that is waiting.
  struct Location {
    Sequence first = 0;
    uint32_t slot = 0;
    MailboxId mailbox{};
  };
  struct Selection {
    std::vector<Location> locations;
    Sequence scanned_to = 0;
  };

  const Bundles& bundles() const { return bundles_; }
  uint64_t waiting() const { return waiting_; }
  uint64_t stored_bytes() const { return stored_bytes_; }
  /// Of the bundles, which may still hold letters that are done.
  uint64_t disk_bytes() const { return disk_bytes_; }
  uint32_t depth(MailboxId mailbox, bool notices) const;
  std::vector<Depth> depths(const std::optional<std::vector<MailboxId>>& wanted) const;

  /// The bundle in which `sequence` is waiting, or the end.
  Bundles::const_iterator find_waiting(Sequence sequence) const;
  Selection select(const MailQuery& query) const;

  /// Adds a bundle with nothing done, after all the others.
  void add(Sequence first, Bundle bundle);
  /// Moves a bundle on, and forgets it once every slot is done.
  void advance(Sequence first, Bundle::Progress progress);

 private:
  struct Mailbox {
    std::vector<Sequence> sequences;  ///< Sorted. Up to half of them may be done already.
    std::array<uint32_t, 2> depth{};  ///< Of messages, and of notices.
  };
  class Selector;

  void select_from_all(Selector& selector, const MailQuery& query) const;
  void select_from_some(Selector& selector, const MailQuery& query) const;
  void release(MailboxId id, bool notice);

  Bundles bundles_;
  boost::unordered_flat_map<MailboxId, Mailbox> mailboxes_;  ///< Only those that have mail.
  uint64_t waiting_ = 0;
  uint64_t stored_bytes_ = 0;
  uint64_t disk_bytes_ = 0;
};

}  // namespace smgate::gateway::rocks
