#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "tests/cluster/deployment.h"

namespace smgate::test {

/// Steady numbered mail through both gateways of a deployment, which it checks as it arrives.
///
/// Each of two lanes submits at one gateway and reads at the other, through the SDK. A lane has
/// several mailboxes, and the first is not read until the end, so its mail must outlive the failure
/// in the store.
class Traffic {
 public:
  using Clock = std::chrono::steady_clock;

  /// The longest that any lane went without an acceptance, and without a new delivery.
  struct Pauses {
    Clock::duration accepting{};
    Clock::duration delivering{};
  };

  explicit Traffic(const Deployment& deployment);
  ~Traffic();

  /// Waits until each lane has delivered some hundreds of messages that are sent after this call.
  void await_flow();
  /// Since the last call.
  Pauses take_pauses();

  /// From submission at one gateway to delivery by the other, so far. Some mail must have come.
  Clock::duration median_latency();

  /// Stops sending, reads what is left, and expects that all that was sent was accepted and came in
  /// order. Gives how many that was.
  uint64_t finish();

 private:
  struct Lane;

  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace smgate::test
