// What a backend reads with: shared feeds, single requests, and WatchMail.

#include <thread>

#include "tests/gateway/relay/office.h"

namespace smgate::test {
namespace {

using WatchCall = Call<v1::WatchMailRequest, v1::WatchMailResponse>;

class Feeds : public Office {
 protected:
  static v1::Subscription feed(uint32_t window = 0) {
    v1::Subscription start;
    start.set_feed("workers");
    start.set_window(window);
    return start;
  }

  /// Adds held devices until there is one whose shard is odd or even, as asked.
  v1::Address add_device_of_worker(size_t worker) {
    while (true) {
      v1::Address address = add_held_device("user " + std::to_string(++users_));
      const auto device = must(operator_of().tenant->directory().device(address));
      if (gateway::shard_of(device->mailbox) % 2 == worker) return address;
    }
  }

  void post(const v1::Address& to, const Bytes& text) {
    ASSERT_EQ(outcome(caller, draft_of(bot, to.user(), text)), "accepted");
  }

  static Texts plaintexts(const Deliveries& deliveries) {
    Texts all;
    for (const v1::Delivery& delivery : deliveries) all.push_back(delivery.opened().plaintext());
    return all;
  }

  WatchCall watch(const gateway::Caller& who) {
    WatchCall call([&](const auto& outlet) { return services().relay.watch_mail(who, outlet); });
    call.send({});
    return call;
  }

  static std::map<std::string, uint32_t> counts(const v1::WatchMailResponse& response) {
    std::map<std::string, uint32_t> all;
    for (const auto& mail : response.waiting()) all[mail.mailbox().user()] = mail.messages();
    return all;
  }

  const v1::Address bot = add_held_device("bot");
  gateway::Caller caller = backend();

 private:
  int users_ = 0;
};

TEST_F(Feeds, AMailboxMovesToANewWorkerOnlyOnceTheOldOneHasFinishedWithIt) {
  const v1::Address stays = add_device_of_worker(0);
  const v1::Address moves = add_device_of_worker(1);
  const v1::Address idle = add_device_of_worker(1);
  SubscribeCall first = listening(caller, feed());
  post(moves, "1");
  const v1::Delivery held = receive(first, 1)[0];

  SubscribeCall second = listening(caller, feed());
  post(moves, "2");
  post(stays, "stays");
  EXPECT_EQ(plaintexts(receive(first, 1)), Texts{"stays"});
  const auto shard = [&](const v1::Address& address) {
    return gateway::shard_of(must(caller.tenant->directory().device(address))->mailbox);
  };
  if (shard(idle) != shard(moves)) {
    post(idle, "overtakes");
    EXPECT_EQ(plaintexts(receive(second, 1)), Texts{"overtakes"});
  }
  first.send(ack_of(held.position()));
  EXPECT_EQ(plaintexts(receive(second, 1)), Texts{"2"});
  post(moves, "3");
  EXPECT_EQ(plaintexts(receive(second, 1)), Texts{"3"});
}

TEST_F(Feeds, WhatAWorkerLeavesUnacknowledgedGoesToTheOthersInOrder) {
  const v1::Address mine = add_device_of_worker(0);
  const v1::Address theirs = add_device_of_worker(1);
  SubscribeCall first = listening(caller, feed());
  {
    SubscribeCall second = listening(caller, feed());
    for (const char* text : {"1", "2", "3"}) post(theirs, text);
    post(mine, "mine");
    EXPECT_EQ(plaintexts(receive(first, 1)), Texts{"mine"});
    second.send(ack_of(receive(second, 3)[0].position()));
    EXPECT_EQ(second.receive().acks_settled(), 1U);
  }
  post(theirs, "4");
  EXPECT_EQ(plaintexts(receive(first, 3)), (Texts{"2", "3", "4"}));
}

TEST_F(Feeds, WorkersThatComeAndGoHandleEachMailboxInOrderAndOnce) {
  constexpr int kEach = 25;
  std::vector<v1::Address> mailboxes(12);
  for (size_t i = 0; i < mailboxes.size(); ++i) mailboxes[i] = add_device_of_worker(i % 2);
  std::vector<v1::Submission> drafts;
  for (int number = 0; number < kEach; ++number) {
    for (const auto& to : mailboxes)
      drafts.push_back(draft_of(bot, to.user(), std::to_string(number)));
  }
  SubmitCall sending = submit_call(caller);
  sending.send(batch_of(drafts));

  std::mutex mutex;
  std::map<std::string, int> handled;
  std::atomic<size_t> left = drafts.size();
  const auto shift = [&] {
    SubscribeCall call = subscribe(caller, feed(4));
    uint64_t acks = 0;
    uint64_t settled = 0;
    for (bool caught_up = false; settled < acks || (!caught_up && acks <= 20);) {
      const v1::SubscribeResponse response = call.receive();
      caught_up |= response.caught_up();
      settled = response.acks_settled();
      for (const v1::Delivery& delivery : response.deliveries()) {
        if (acks > 20) break;
        const std::scoped_lock lock(mutex);
        EXPECT_EQ(delivery.opened().plaintext(),
                  std::to_string(handled[delivery.mailbox().user()]++));
        call.send(ack_of(delivery.position()));
        ++acks;
        --left;
      }
    }
  };
  const auto work = [&] {
    for (int shifts = 0; left > 0 && !HasFailure() && shifts < 100'000; ++shifts) {
      shift();
      std::this_thread::sleep_for(1ms);
    }
  };
  {
    const std::array workers{std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  for (const v1::Address& mailbox : mailboxes) EXPECT_EQ(handled[mailbox.user()], kEach);
}

TEST_F(Feeds, AFeedsWorkersMustAgreeOnItsMailboxes) {
  const SubscribeCall first = listening(caller, feed());
  v1::Subscription other = feed();
  *other.add_mailboxes() = bo.address;
  EXPECT_TRUE(failed_with(subscribe(caller, other).status(), reason::kFeedMismatch));
  EXPECT_TRUE(failed_with(subscribe(session(bo), feed()).status(), reason::kNotAllowed));
  other.set_feed("another");
  other.mutable_after()->set_sequence(1);
  EXPECT_TRUE(failed_with(subscribe(caller, other).status(), reason::kBadRequest));
}

TEST_F(Feeds, ATokenForOtherUsersCanNeitherTakeAFeedsNameNorItsMail) {
  const SubscribeCall squatter = listening(backend({"ann"}), feed());
  SubscribeCall call = listening(caller, feed());
  for (const size_t worker : {0U, 1U}) post(add_device_of_worker(worker), "x");
  EXPECT_EQ(plaintexts(receive(call, 2)), (Texts{"x", "x"}));
}

TEST_F(Feeds, ASingleRequestAcknowledgesWhatItNamesAndFetchesWhatIsNext) {
  const v1::Address reader = add_held_device("reader");
  for (const char* text : {"1", "2"}) post(reader, text);
  v1::SubscribeRequest request = ack_of(waiting(caller).at(0).position());
  request.mutable_start();
  SubscribeCall call(
      [&](const auto& outlet) { return services().relay.subscribe(caller, outlet); });
  call.send(request);
  call.close();
  EXPECT_TRUE(succeeded(call.status()));
  EXPECT_EQ(plaintexts(receive(call, 1)), Texts{"2"});
}

TEST_F(Feeds, AWatcherHearsOfWaitingMessagesAndThenOfNewOnes) {
  using Counts = std::map<std::string, uint32_t>;
  const Phone cy = add_phone("cy");
  for (const char* to : {"bo", "bo", "cy"}) send(ann, to, "x");
  WatchCall call = watch(backend({"ann", "bo"}));
  const v1::WatchMailResponse first = call.receive();
  EXPECT_TRUE(first.caught_up());
  EXPECT_EQ(counts(first), (Counts{{"bo", 2}}));

  // Another user's message, a transient one and a notice: none of them is news.
  send(ann, "cy", "x");
  ASSERT_EQ(outcome(session(ann), seal_for(ann, {&bo}, "x", as_transient)), "accepted");
  SubscribeCall reading = subscribe(session(cy));
  v1::SubscribeRequest ack = ack_of(receive(reading, 2)[0].position());
  ack.mutable_acks(0)->set_cannot_open(true);
  reading.send(ack);
  ASSERT_EQ(reading.receive().acks_settled(), 1U);

  send(bo, "ann", "x");
  const v1::WatchMailResponse next = call.receive();
  EXPECT_FALSE(next.caught_up());
  EXPECT_EQ(counts(next), (Counts{{"ann", 1}}));
  EXPECT_EQ(waiting(session(bo)).size(), 2U);
}

TEST_F(Feeds, AWatcherThatFallsBehindGetsTheLatestCountAndEndsWithItsToken) {
  config.limits.stream_buffer_bytes = 2 * gateway::kKiB;
  caller = {};
  restart();
  WatchCall call = watch(session(bo));
  ASSERT_TRUE(call.receive().caught_up());
  for (int i = 0; i < 20; ++i) send(ann, "bo", "x");
  int responses = 1;
  while (counts(call.receive())["bo"] < 20) ++responses;
  EXPECT_LE(responses, 3);
  revoke(bo.address);
  EXPECT_TRUE(failed_with(call.status(), reason::kRevoked));
}

}  // namespace
}  // namespace smgate::test
