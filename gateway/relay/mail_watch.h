#pragma once

#include "gateway/relay/coverage.h"
#include "gateway/relay/relay_stream.h"

namespace smgate::gateway {

/// One WatchMail call. It keeps a mark for each mailbox that has news, and counts the mail only as
/// it reports it, so a watcher that stops reading costs its buffer and those marks.
class MailWatch final : public RelayStream<v1::WatchMailRequest, v1::WatchMailResponse>,
                        private Listener {
 public:
  using RelayStream::RelayStream;

 private:
  Status take(const ArenaPtr<v1::WatchMailRequest>& request, size_t wire_bytes) override;
  void advance() override;
  bool is_idle() const override { return true; }
  bool wants_request() const override { return !coverage_; }
  void detach() override;
  void offer(const Posted& posted) override;
  void withdraw(Sequence /*sequence*/) override {}
  void flush() override { proceed(); }

  /// Asks the store, off the strand, and calls `then` on it.
  void count(std::optional<std::vector<MailboxId>> mailboxes,
             std::function<void(const std::vector<Depth>&)> then);
  void mark(MailboxId mailbox);
  void report(const std::vector<Depth>& depths);

  std::optional<Coverage> coverage_;
  bool counting_ = false;
  std::deque<MailboxId> news_;  ///< Oldest first, so that busy mailboxes keep no other waiting.
  std::unordered_set<MailboxId> marked_;  ///< Those in `news_`.
  size_t backlog_ = 0;                    ///< How many of them are due before `caught_up`.
  bool caught_up_ = false;
};

}  // namespace smgate::gateway
