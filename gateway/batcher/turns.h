#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace smgate::gateway {

/// A first-come, first-served lock that can be waited for without a thread, and released on another
/// thread than took it. Thread-safe.
class Turns {
 public:
  /// The turn lasts until the last copy of this goes.
  using Turn = std::shared_ptr<Turns>;

  /// The turn, if it is free. Otherwise null, and `later` gets it, on the thread that ends the turn
  /// before.
  Turn take_or_queue(std::function<void(Turn)> later);

  /// Blocks until it is the caller's turn.
  Turn wait();

 private:
  Turn make_turn();
  void pass_on();

  std::mutex mutex_;  ///< Guards the two below.
  std::deque<std::function<void(Turn)>> waiting_;
  bool taken_ = false;
};

}  // namespace smgate::gateway
