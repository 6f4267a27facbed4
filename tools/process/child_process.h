#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace smgate::tools {

inline constexpr Reason kChildFailed{Code::kInternal, "CHILD_FAILED"};

struct Command {
  std::vector<std::string> arguments;  ///< The program's path first.
  std::filesystem::path input = "/dev/null";
  std::filesystem::path output = "/dev/null";  ///< Emptied first.
  std::filesystem::path errors = "/dev/null";  ///< Appended to.
  std::filesystem::path folder = ".";
};

/// A running program. It is killed when this object, or the thread that started it, ends. It has
/// its own process group, so a terminal's Ctrl-C reaches only the parent.
class ChildProcess {
 public:
  static Result<std::unique_ptr<ChildProcess>> start(const Command& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  /// Does nothing once `wait` has seen the end.
  void signal(int number) const;
  /// Returns once every thread has stopped, which is some time after a SIGSTOP has been sent.
  void pause() const;
  void resume() const;
  /// The exit status as a shell gives it, 128 + N after signal N, or nothing if it still runs.
  std::optional<int> wait(std::chrono::milliseconds timeout);

 private:
  explicit ChildProcess(pid_t pid) : pid_(pid) {}

  pid_t pid_;
  std::optional<int> status_;
};

}  // namespace smgate::tools
