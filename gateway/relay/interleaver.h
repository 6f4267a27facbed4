#pragma once

#include <map>
#include <set>

#include "gateway/relay/bulletin.h"
#include "gateway/relay/commit_loop.h"

namespace smgate::gateway {

class Mailroom;

/// Makes one history of all the gateways' commits to a tenant in a shared store, and has the
/// mailroom publish it: in order, with no gaps, and only as far as it is confirmed. Use it on the
/// tenant's strand.
///
/// This gateway's own mail is published from memory. The rest is read from the store, once for all
/// the listeners, and not at all if it is known to be for none of them. Whatever it is told of, the
/// tenant's directory must have reached.
class Interleaver {
 public:
  Interleaver(Mailroom& room, const TenantRef& tenant) : room_(room), tenant_(tenant) {}

  /// One of this gateway's commits, which the others are then told of.
  void take(const CommitLoop::Changes& changes);
  void take(Bulletin bulletin);
  /// From the pulse, which so makes up for news that was lost and reads that failed.
  void take(const Mark& mark);

  /// Calls `done` once all that any gateway had accepted or changed before this call is known here.
  void when_current(Completion<void> done);

 private:
  void advance();
  void fetch(Sequence up_to);
  /// Publishes what is new of `posted`, which is all that is wanted up to `up_to`.
  void release(std::vector<Posted> posted, Sequence up_to);
  bool make_room_for_transient(size_t bytes);
  void note_heard(uint64_t commit);
  void ask_for_mark();
  void give_up(const Error& error);

  Mailroom& room_;
  const TenantRef& tenant_;  ///< The mailroom's. Work that is off the strand holds a copy.

  Sequence confirmed_ = 0;
  bool fetching_ = false;
  // These three wait for earlier mail to be fetched.
  std::map<Sequence, Bulletin> early_;  ///< By `after`.
  std::multimap<Sequence, Posted> transients_;
  std::set<Sequence> settled_early_;
  size_t transient_bytes_ = 0;

  uint64_t heard_through_ = 0;  ///< No commit up to this has removed mail unnoticed.
  std::set<uint64_t> heard_beyond_;
  Mark last_pulse_;

  bool asking_ = false;
  std::vector<Completion<void>> wanting_mark_;
  std::multimap<Sequence, Completion<void>> wanting_mail_;
};

}  // namespace smgate::gateway
