#include "gateway/rpc/doorman.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

namespace smgate::gateway {
namespace {

constexpr auto kRoundInterval = std::chrono::milliseconds(500);
/// While connections wait for gRPC, which does not say when it has caught up.
constexpr auto kQueueInterval = std::chrono::milliseconds(2);
/// Counting the connections that are still open costs a system call for each.
constexpr auto kRecountInterval = std::chrono::milliseconds(100);
/// So that a flood of connections does not keep the thread from the strangers that it has.
constexpr int kAdmissionsAtOnce = 64;
/// The store must never lack a descriptor for a table or a log.
constexpr uint64_t kReservedFiles = 2048;
/// What an event carries in place of a stranger's arrival.
constexpr uint64_t kAtTheDoor = 0;

size_t connections_allowed(const Config::Limits& limits) {
  rlimit files{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &files);
  const uint64_t spare = files.rlim_cur - std::min<uint64_t>(files.rlim_cur / 2, kReservedFiles);
  if (spare >= limits.max_connections) return limits.max_connections;
  log::info("The limit on open files allows " + std::to_string(spare) + " connections");
  return spare;
}

bool watch_descriptor(const Descriptor& events, int fd, uint32_t kinds, uint64_t tag) {
  epoll_event event{kinds, {.u64 = tag}};
  return epoll_ctl(events.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

}  // namespace

Doorman::Doorman(const Config::Limits& limits, Counters& counters)
    : limits_(limits),
      counters_(counters),
      max_connections_(connections_allowed(limits)),
      events_(epoll_create1(EPOLL_CLOEXEC)),
      bell_(eventfd(0, EFD_CLOEXEC)) {}

void Doorman::open_door(ListeningSockets listening, HandOver hand_over) {
  listening_ = std::move(listening);
  hand_over_ = std::move(hand_over);
  watch_descriptor(events_, bell_.get(), EPOLLIN, kAtTheDoor);
  for (const Descriptor& listener : listening_.sockets) {
    watch_descriptor(events_, listener.get(), EPOLLIN, kAtTheDoor);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  pthread_setname_np(thread_.native_handle(), "doorman");
}

void Doorman::close_door() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  eventfd_write(bell_.get(), 1);
  thread_.join();
  listening_.sockets.clear();
  hand_over_ = nullptr;
  const std::scoped_lock lock(mutex_);
  waiting_room_.dismiss_all();
}

void Doorman::recognise(const std::string& peer) {
  const std::scoped_lock lock(mutex_);
  for (auto [at, end] = arrivals_.equal_range(peer); at != end;) {
    const uint64_t arrival = at++->second;
    if (waiting_room_.holds(arrival)) continue;  // A later connection from the same port.
    const auto stranger = strangers_.find(arrival);
    if (const LentSocket& socket = stranger->second.socket; socket.is_open()) {
      epoll_ctl(events_.get(), EPOLL_CTL_DEL, socket.fd(), nullptr);
      known_.insert_or_assign(socket.fd(), socket);
    }
    forget(stranger);
  }
}

void Doorman::run(const std::stop_token& stop) {
  std::array<epoll_event, 256> events{};
  for (Instant next_round; !stop.stop_requested();) {
    const auto patience = hand_over_next() ? kQueueInterval : kRoundInterval;
    const int count =
        epoll_wait(events_.get(), events.data(), events.size(), static_cast<int>(patience.count()));
    const std::span happened(events.data(), static_cast<size_t>(std::max(count, 0)));
    if (std::ranges::any_of(happened, [](const auto& one) { return one.data.u64 == kAtTheDoor; })) {
      for (const Descriptor& listener : listening_.sockets) admit_from(listener);
    }

    const std::scoped_lock lock(mutex_);
    for (const epoll_event& event : happened) {
      hear(event.data.u64, (event.events & (EPOLLRDHUP | EPOLLHUP)) != 0);
    }
    if (next_round <= instant_now()) {
      make_rounds();
      next_round = instant_now() + kRoundInterval;
    }
    if (stranger_bytes_ > limits_.stranger_buffer_bytes) drop_the_loudest();
  }
}

bool Doorman::hand_over_next() {
  std::unique_lock lock(mutex_);
  const std::vector<WaitingRoom::Guest> next = waiting_room_.call_next(instant_now());
  const bool has_queue = waiting_room_.has_queue();
  lock.unlock();
  for (const auto& [listener, socket] : next) hand_over_(listener, socket.fd());
  return has_queue;
}

void Doorman::hear(uint64_t arrival, bool has_hung_up) {
  const auto stranger = strangers_.find(arrival);
  if (stranger == strangers_.end()) return;
  if (!listen_to(stranger->second) || (has_hung_up && waiting_room_.holds(arrival))) {
    forget(stranger);
  } else {
    waiting_room_.note_spoken(arrival);
  }
}

void Doorman::admit_from(const Descriptor& listener) {
  for (int admitted = 0; admitted < kAdmissionsAtOnce; ++admitted) {
    std::optional<LentSocket::Accepted> accepted = LentSocket::accept_from(listener);
    if (!accepted) {
      if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
        counters_.fault("connections_full", "The system has no room for another connection");
        std::this_thread::sleep_for(kRecountInterval);
      }
      return;
    }
    admit(listener.get(), *std::move(accepted));
  }
}

void Doorman::admit(int listener, LentSocket::Accepted accepted) {
  const int fd = accepted.socket.fd();
  const std::scoped_lock lock(mutex_);
  known_.erase(fd);
  if (!make_room()) {
    close(fd);
    return;
  }
  arrivals_.emplace(accepted.peer, ++last_arrival_);
  strangers_.emplace(last_arrival_,
                     Stranger{accepted.socket, std::move(accepted.peer), 0, instant_now()});
  waiting_room_.seat(last_arrival_, {listener, accepted.socket});
  if (!watch_descriptor(events_, fd, EPOLLIN | EPOLLRDHUP | EPOLLET, last_arrival_)) {
    counters_.fault("connections_full", "The system has no room for another connection");
    forget(strangers_.find(last_arrival_));
  }
}

void Doorman::recount() {
  if (instant_now() < counted_at_ + kRecountInterval) return;
  std::erase_if(known_, [](const auto& entry) { return !entry.second.is_open(); });
  make_rounds();
  counted_at_ = instant_now();
}

bool Doorman::make_room() {
  const auto has_room = [this] { return count() < max_connections_; };
  if (!has_room()) recount();
  if (has_room()) return true;
  counters_.fault("connections_full", "A listener has its max_connections");
  if (strangers_.empty()) return false;
  strangers_.begin()->second.socket.hang_up();
  forget(strangers_.begin());
  return true;
}

bool Doorman::listen_to(Stranger& stranger) {
  const std::optional<uint64_t> bytes = stranger.socket.bytes_received();
  if (bytes && *bytes > stranger.bytes) {
    stranger_bytes_ += *bytes - std::exchange(stranger.bytes, *bytes);
    stranger.heard_at = instant_now();
  }
  return bytes.has_value();
}

void Doorman::make_rounds() {
  const Instant long_ago = instant_now() - limits_.stranger_timeout;
  for (auto at = strangers_.begin(); at != strangers_.end();) {
    if (listen_to(at->second) && at->second.heard_at > long_ago) {
      ++at;
    } else {
      at->second.socket.hang_up();
      at = forget(at);
    }
  }
}

void Doorman::drop_the_loudest() {
  make_rounds();
  std::vector<Strangers::iterator> loudest;
  for (auto at = strangers_.begin(); at != strangers_.end(); ++at) loudest.push_back(at);
  std::ranges::sort(loudest, std::greater(), [](const auto& at) { return at->second.bytes; });
  // Going well under the limit keeps this rare.
  for (const Strangers::iterator& stranger : loudest) {
    if (stranger_bytes_ <= limits_.stranger_buffer_bytes / 4 * 3) break;
    counters_.fault(
        "stranger_dropped",
        "Strangers have sent limits.stranger_buffer_bytes; closing the one that sent most");
    stranger->second.socket.hang_up();
    forget(stranger);
  }
}

Doorman::Strangers::iterator Doorman::forget(Strangers::iterator stranger) {
  auto arrival = arrivals_.equal_range(stranger->second.peer).first;
  while (arrival->second != stranger->first) ++arrival;
  arrivals_.erase(arrival);
  stranger_bytes_ -= stranger->second.bytes;
  waiting_room_.dismiss(stranger->first);
  return strangers_.erase(stranger);
}

}  // namespace smgate::gateway
