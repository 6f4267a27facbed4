#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

namespace smgate::gateway::rocks {

/// Lets any number of threads use something that one, rarely, replaces. Unlike a shared lock, a
/// pass may be taken while another is held, and be given back by any thread. Thread-safe.
class Gate {
 public:
  struct Leave {
    void operator()(Gate* gate) const {
      const std::scoped_lock lock(gate->mutex_);
      if (--gate->passes_ == 0) gate->emptied_.notify_one();
    }
  };
  using Pass = std::unique_ptr<Gate, Leave>;

  /// Waits while the gate is shut.
  Pass enter() {
    const std::scoped_lock lock(mutex_);
    ++passes_;
    return Pass(this);
  }

  /// Waits for a moment when nobody has a pass. The lock keeps the gate shut, and is not owned if
  /// no such moment came.
  std::unique_lock<std::mutex> shut(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (!emptied_.wait_for(lock, patience, [this] { return passes_ == 0; })) lock.unlock();
    return lock;
  }

 private:
  std::mutex mutex_;  ///< Guards `passes_`.
  size_t passes_ = 0;
  std::condition_variable emptied_;
};

}  // namespace smgate::gateway::rocks
