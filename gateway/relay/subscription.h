#pragma once

#include "gateway/relay/coverage.h"
#include "gateway/relay/outbox.h"
#include "gateway/relay/relay_stream.h"

namespace smgate::gateway {

/// One Subscribe call: a cursor over the tenant's sequence, and a filter on mailboxes.
///
/// It is either behind or live. Behind, it reads pages from the store. Live, it is handed each
/// commit's mail from memory. When its window or its buffer is full it falls behind again and keeps
/// nothing more, so a slow reader costs only those two.
class Subscription final : public RelayStream<v1::SubscribeRequest, v1::SubscribeResponse>,
                           private Listener,
                           private Feed::Worker {
 public:
  Subscription(Mailroom& room, Caller who, OutletPtr<v1::SubscribeResponse> outlet);

 private:
  using Deliveries = std::unordered_map<Sequence, Outstanding>;

  Status take(const ArenaPtr<v1::SubscribeRequest>& request, size_t wire_bytes) override;
  void advance() override;
  bool is_idle() const override;
  bool wants_request() const override;
  void written() override { outbox_.note_written(); }
  void detach() override;
  void offer(const Posted& posted) override;
  void withdraw(Sequence sequence) override;
  void recheck() override { recheck_due_ = true; }
  void flush() override;
  Shards busy_shards() const override;
  void serve(const Shards& shards) override;

  Status begin(const v1::Subscription& start);
  Status join_feed(const v1::Subscription& start);
  bool wants_backlog() const;
  bool can_deliver() const { return in_flight_.size() < window_ && has_room(); }
  void deliver(const Posted& posted);
  MailQuery query() const;
  void read_backlog();
  void take_backlog(std::span<const Posted> backlog);
  void find_withdrawn();
  void report_to_reader();
  void note_unopened(const v1::SubscribeResponse& response);

  void take_acks(const ArenaPtr<v1::SubscribeRequest>& request);
  void acknowledge(const v1::SubscribeRequest& request, const Deliveries& known);
  /// While the store takes no writes the mail still flows, and nothing more is reported as settled.
  /// The stream ends afterwards, so that its client acknowledges again.
  void lose_acks(const Error& error);
  void end_once_writable();

  const uint64_t epoch_;
  Outbox outbox_;

  bool begun_ = false;
  Coverage coverage_;
  size_t window_ = 0;

  Feed::Name feed_name_;
  Feed* feed_ = nullptr;
  Shards shards_ = Shards().set();
  /// In a feed: acknowledged, and not yet on disk.
  std::unordered_map<Sequence, MailboxId> settling_;

  Sequence cursor_ = 0;  ///< Everything up to here has been delivered or passed over.
  bool live_ = false;
  bool reading_backlog_ = false;
  bool has_read_backlog_ = false;
  bool rewound_ = false;  ///< The cursor has gone back since the read in progress began.
  bool missed_ = false;   ///< Mail was committed that the read in progress will not see.
  std::unordered_set<Sequence> withdrawn_;  ///< Acknowledged while that read was in progress.
  Deliveries in_flight_;                    ///< Delivered and not yet acknowledged.

  bool recheck_due_ = false;
  bool rechecking_ = false;

  bool looking_up_acks_ = false;
  uint64_t first_acks_ = 0;  ///< Those that came with `start`, whose mail is not to come again.
  uint64_t acks_taken_ = 0;
  uint64_t acks_settled_ = 0;  ///< Or lost.
  std::optional<Error> lost_acks_;
  uint64_t acks_stored_ = 0;  ///< Before the first was lost.

  // News that waits for room in the buffer.
  bool has_caught_up_ = false;
  bool reported_catching_up_ = false;
  uint64_t acks_reported_ = 0;
  google::protobuf::RepeatedPtrField<v1::AckFailure> ack_failures_;
};

}  // namespace smgate::gateway
