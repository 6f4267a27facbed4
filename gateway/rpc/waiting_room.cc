#include "gateway/rpc/waiting_room.h"

#include <unistd.h>

namespace smgate::gateway {
namespace {

/// So that connections which gRPC has stopped reading cannot keep the others out.
constexpr auto kLongestUnread = std::chrono::milliseconds(500);

}  // namespace

void WaitingRoom::note_spoken(uint64_t arrival) {
  if (holds(arrival)) spoken_.insert(arrival);
}

void WaitingRoom::dismiss(uint64_t arrival) {
  spoken_.erase(arrival);
  if (const auto guest = guests_.extract(arrival)) close(guest.mapped().socket.fd());
}

void WaitingRoom::dismiss_all() {
  while (!guests_.empty()) dismiss(guests_.begin()->first);
}

std::vector<WaitingRoom::Guest> WaitingRoom::call_next(Instant now) {
  if (!has_queue()) return {};
  std::erase_if(unread_, [now](const Called& called) {
    return called.at + kLongestUnread <= now || !called.socket.has_unread_bytes();
  });
  std::vector<Guest> next;
  while (has_queue() && unread_.size() < kMostUnread) {
    const uint64_t newest = spoken_.extract(std::prev(spoken_.end())).value();
    next.push_back(guests_.extract(newest).mapped());
    unread_.push_back({next.back().socket, now});
  }
  return next;
}

}  // namespace smgate::gateway
