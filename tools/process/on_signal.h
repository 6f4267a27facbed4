#pragma once

#include <functional>
#include <thread>

namespace smgate::tools {

/// While it lives, the first SIGINT, SIGTERM or SIGHUP runs `action` on a thread of its own, and a
/// second of the same kind ends the process. Only one may live at a time.
class OnSignal {
 public:
  explicit OnSignal(std::function<void(int)> action);
  /// Waits for an action that has begun.
  ~OnSignal();

 private:
  std::thread thread_;
};

/// Ends the process as the signal would have, so that a shell sees the cause.
[[noreturn]] void die_of(int signal);

}  // namespace smgate::tools
