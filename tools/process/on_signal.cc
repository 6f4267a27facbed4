#include "tools/process/on_signal.h"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

namespace smgate::tools {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};

sem_t woken;
std::atomic<int> caught;

void note(int signal) {
  caught = signal;
  sem_post(&woken);
}

void handle_with(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  for (const int signal : kSignals) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    // That is how nohup asks for a program to outlive its terminal.
    if (signal != SIGHUP || before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

}  // namespace

OnSignal::OnSignal(std::function<void(int)> action) {
  sem_init(&woken, 0, 0);
  caught = 0;
  thread_ = std::thread([action = std::move(action)] {
    while (sem_wait(&woken) != 0) continue;
    if (caught != 0) action(caught);
  });
  handle_with(note);
}

OnSignal::~OnSignal() {
  handle_with(SIG_DFL);
  sem_post(&woken);
  thread_.join();
}

void die_of(int signal) {
  handle_with(SIG_DFL);
  raise(signal);
  _exit(128 + signal);
}

}  // namespace smgate::tools
