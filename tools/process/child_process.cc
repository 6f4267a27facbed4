#include "tools/process/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

namespace smgate::tools {
namespace {

using namespace std::chrono;

constexpr int kCannotRun = 127;
constexpr int kSignalBase = 128;

bool redirect(int target, const std::filesystem::path& path, int flags) {
  const int fd = open(path.c_str(), flags, 0600);
  return fd == target || (fd >= 0 && dup2(fd, target) == target && close(fd) == 0);
}

/// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void become(const Command& command, char* const* arguments, pid_t parent) {
  if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
      redirect(STDIN_FILENO, command.input, O_RDONLY) &&
      redirect(STDOUT_FILENO, command.output, O_WRONLY | O_CREAT | O_TRUNC) &&
      redirect(STDERR_FILENO, command.errors, O_WRONLY | O_CREAT | O_APPEND) &&
      chdir(command.folder.c_str()) == 0) {
    execv(arguments[0], arguments);
  }
  _exit(kCannotRun);
}

}  // namespace

Result<std::unique_ptr<ChildProcess>> ChildProcess::start(const Command& command) {
  std::vector<std::string> strings = command.arguments;
  std::vector<char*> arguments(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) arguments[i] = strings[i].data();

  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0) become(command, arguments.data(), parent);
  if (pid < 0) {
    return kChildFailed("Cannot start " + strings[0] + ": " +
                        std::generic_category().message(errno) + ".");
  }
  return std::unique_ptr<ChildProcess>(new ChildProcess(pid));
}

ChildProcess::~ChildProcess() {
  signal(SIGKILL);
  while (!wait(seconds(1))) continue;
}

void ChildProcess::signal(int number) const {
  if (!status_) kill(pid_, number);
}

void ChildProcess::pause() const {
  if (status_) return;
  signal(SIGSTOP);
  siginfo_t ignored{};
  // WNOWAIT leaves an exit for `wait` to see.
  while (waitid(P_PID, static_cast<id_t>(pid_), &ignored, WSTOPPED | WEXITED | WNOWAIT) < 0 &&
         errno == EINTR) {
  }
}

void ChildProcess::resume() const { signal(SIGCONT); }

std::optional<int> ChildProcess::wait(milliseconds timeout) {
  const auto deadline = steady_clock::now() + timeout;
  while (!status_) {
    int status = 0;
    const pid_t ended = waitpid(pid_, &status, WNOHANG);
    if (ended == pid_) {
      status_ = WIFSIGNALED(status) ? kSignalBase + WTERMSIG(status) : WEXITSTATUS(status);
    } else if (ended < 0) {
      status_ = kCannotRun;
    } else if (steady_clock::now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(milliseconds(1));
    }
  }
  return status_;
}

}  // namespace smgate::tools
