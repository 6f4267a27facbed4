#pragma once

#include <set>
#include <string>
#include <vector>

#include "gateway/store/ids.h"

namespace smgate::gateway {

/// Shares mailboxes among the open streams of one named feed, so that no two streams ever have
/// mail of one mailbox unacknowledged. Use it on the tenant's strand.
class Feed {
 public:
  class Worker {
   public:
    virtual ~Worker() = default;

    /// Where it has mail whose acknowledgement is not yet on disk.
    virtual Shards busy_shards() const = 0;
    /// From now on it may deliver from these alone. It must not call the feed from here.
    virtual void serve(const Shards& shards) = 0;
  };

  /// What all of a feed's streams must have in common, or some mailboxes would have no worker.
  struct Terms {
    std::vector<MailboxId> mailboxes;
    std::set<std::string, std::less<>> users;

    bool operator==(const Terms&) const = default;
  };

  explicit Feed(Terms terms) : terms_(std::move(terms)) {}

  const Terms& terms() const { return terms_; }
  bool empty() const { return members_.empty(); }

  void join(Worker& worker);
  void leave(const Worker& worker);
  /// Moves on the shards that their last workers have finished with.
  void hand_over();

 private:
  struct Member {
    Worker* worker = nullptr;
    Shards due{};   ///< Its fair share.
    Shards held{};  ///< What no other member may touch.
  };

  void share_out();

  Terms terms_;
  std::vector<Member> members_;
  bool is_settled_ = true;  ///< Every member holds just what it is due.
};

}  // namespace smgate::gateway
