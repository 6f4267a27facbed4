#pragma once

#include <memory>
#include <vector>

#include "sdk/cpp/connection.h"

namespace smgate::sdk {

struct FeedOptions {
  /// Streams that name one feed share its mailboxes out, each mailbox to one stream at a time.
  std::string name{};
  uint32_t window = 0;  ///< The most unacknowledged deliveries. Limits.max_window if zero.
};

/// A stream of deliveries as the gateway sends them. It reconnects by itself, and whatever was not
/// acknowledged then comes again. For one thread at a time, except that any may request the stop.
class Feed {
 public:
  /// No `mailboxes` means a device's own, or all that a backend's token covers.
  explicit Feed(const Connection& connection, const std::vector<Address>& mailboxes = {},
                std::stop_token stop = {}, const FeedOptions& options = {});
  /// Acknowledgements may be lost unless `settle` came first.
  ~Feed();

  /// Waits for the gateway's next response. It is empty if the deadline or the stop came first.
  /// After an error the feed can be tried again. It sends the acknowledgements made so far, though
  /// while mail keeps coming it may leave a few for the first call that is 150 ms after the last
  /// were sent.
  Result<v1::SubscribeResponse> next(Deadline deadline = Deadline::max());

  /// Removes a delivery from its mailbox. The gateway pauses while too many are unacknowledged. A
  /// transient delivery has no position, and an acknowledgement with none is left out.
  void acknowledge(v1::Ack ack);

  /// Drops the stream, so that `next` starts again from the oldest unacknowledged mail.
  void restart();

  /// Ends the stream once every acknowledgement is on disk. `next` would start another.
  Status settle();

  /// Settles, and from then on leaves out all mail up to `position`, acknowledged or not. A named
  /// feed cannot.
  Status skip_past(const v1::Position& position);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace smgate::sdk
