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

  /// Tokens with different user lists have different feeds, so none can take another's name.
  struct Name {
    std::string text;
    std::set<std::string, std::less<>> users;

    auto operator<=>(const Name&) const = default;
  };

  explicit Feed(std::vector<MailboxId> mailboxes) : mailboxes_(std::move(mailboxes)) {}

  /// All its streams must name these, or some mailboxes would have no worker.
  const std::vector<MailboxId>& mailboxes() const { return mailboxes_; }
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

  std::vector<MailboxId> mailboxes_;
  std::vector<Member> members_;
  bool is_settled_ = true;  ///< Every member holds just what it is due.
};

}  // namespace smgate::gateway
