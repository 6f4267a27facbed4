#include "gateway/rpc/waiting_room.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <deque>

namespace smgate::gateway {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::IsEmpty;

class Waiting : public testing::Test {
 protected:
  /// Gives its arrival, which also stands in for its listener.
  uint64_t arrive() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    const size_t arrival = clients.size();
    clients.emplace_back(ends[0]);
    room.seat(arrival, {static_cast<int>(arrival), LentSocket::of(ends[1]).socket});
    return arrival;
  }

  void speak(uint64_t arrival) {
    EXPECT_EQ(write(clients[arrival].get(), "x", 1), 1);
    room.note_spoken(arrival);
  }

  std::vector<int> call_next(Instant now = {}) {
    std::vector<int> arrivals;
    for (const auto& [listener, socket] : room.call_next(now)) {
      arrivals.push_back(listener);
      handed_over.emplace_back(socket.fd());
    }
    return arrivals;
  }

  bool is_closed(uint64_t arrival) const {
    char byte = 0;
    return read(clients[arrival].get(), &byte, 1) == 0;
  }

  std::deque<Descriptor> clients;
  std::deque<Descriptor> handed_over;
  WaitingRoom room;
};

TEST_F(Waiting, TheSilentTakeNoTurn) {
  for (size_t i = 0; i < 2 * WaitingRoom::kMostUnread; ++i) arrive();
  EXPECT_FALSE(room.has_queue());
  speak(3);
  EXPECT_THAT(call_next(), ElementsAre(3));
}

TEST_F(Waiting, ACrowdGoesNewestFirstAsFastAsItIsRead) {
  for (size_t i = 0; i < WaitingRoom::kMostUnread + 3; ++i) speak(arrive());
  EXPECT_EQ(call_next().back(), 3);
  EXPECT_THAT(call_next(), IsEmpty());

  char byte = 0;
  ASSERT_EQ(read(handed_over[5].get(), &byte, 1), 1);
  EXPECT_THAT(call_next(), ElementsAre(2));
  EXPECT_THAT(call_next(Instant() + 1s), ElementsAre(1, 0)) << "the unread count for a time only";
  EXPECT_FALSE(room.has_queue());
}

TEST_F(Waiting, ClosesOnlyWhatItStillHolds) {
  speak(arrive());
  arrive();
  arrive();
  call_next();
  room.dismiss(0);
  room.dismiss(1);
  EXPECT_THAT((std::array{is_closed(0), is_closed(1), is_closed(2)}),
              ElementsAre(false, true, false));
  room.dismiss_all();
  EXPECT_THAT((std::array{is_closed(0), is_closed(2)}), ElementsAre(false, true));
}

}  // namespace
}  // namespace smgate::gateway
