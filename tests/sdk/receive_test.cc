#include <thread>

#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

using namespace std::literals;

TEST(SdkReceive, AcknowledgesOnlyWhatTheHandlerHasTaken) {
  Acme acme;
  send_all(acme.alice, numbered("bob", 4));
  const auto fail_at_two = [](const sdk::Message& message) {
    return message.body == "2" ? reason::kStoreFailed("The application's disk is full.") : Status();
  };
  EXPECT_TRUE(failed_with(acme.bob.receive({fail_at_two}), reason::kStoreFailed));
  EXPECT_EQ(peek(acme.bob).size(), 2);
  EXPECT_EQ(collect(acme.bob).bodies(), (Bodies{"2", "3"}));
}

TEST(SdkReceive, AStopLeavesTheRestOfABatchInTheMailbox) {
  Acme acme;
  send_all(acme.alice, numbered("bob", 3));
  EXPECT_EQ(await_messages(acme.bob, 1), Bodies{"0"});
  EXPECT_EQ(collect(acme.bob).bodies(), (Bodies{"1", "2"}));
}

TEST(SdkReceive, EndsAtADeadlineOrAtAStopFromAnotherThread) {
  Acme acme;
  EXPECT_TRUE(succeeded(acme.bob.receive({}, {.deadline = sdk::Deadline::clock::now() + 50ms})));
  Status ended = sdk::kBadAnswer("It never ran.");
  {
    const std::jthread reader(
        [&](std::stop_token stop) { ended = acme.bob.receive({}, {.stop = std::move(stop)}); });
    std::this_thread::sleep_for(50ms);
  }
  EXPECT_TRUE(succeeded(ended));
}

TEST(SdkReceive, AMessageHandledButNeverAcknowledgedIsDroppedAndAcknowledgedNextTime) {
  Acme acme;
  must(acme.alice.send({.to = "bob", .body = "once", .want_receipt = true}));
  Collected first;
  must(acme.bob.open(peek(acme.bob), first.handlers()));
  ASSERT_EQ(first.bodies(), Bodies{"once"});

  sdk::Device restarted = acme.reload(acme.bob);
  EXPECT_TRUE(collect(restarted).messages.empty());
  EXPECT_TRUE(peek(restarted).empty());
  EXPECT_EQ(collect(acme.alice).receipts.size(), 1);
}

TEST(SdkReceive, MailThatCannotBeOpenedIsReportedAtBothEndsAndBlocksNothing) {
  Acme acme;
  v1::User bob = must(acme.directory().look_up("bob"));
  const v1::User real_bob = bob;
  bob.mutable_devices(0)->mutable_encryption_keys(0)->set_key(
      acme.alice.identity().encryption.public_key.copy());
  must(acme.alice.pin(bob));
  const sdk::Sent spoilt =
      must(acme.alice.send({.to = "bob", .body = "under the wrong key", .want_receipt = true}));
  must(acme.alice.pin(real_bob));
  must(acme.alice.send({"bob", "behind it"}));

  const Collected got = collect(acme.bob);
  EXPECT_EQ(got.bodies(), Bodies{"behind it"});
  ASSERT_EQ(got.unreadable.size(), 1);
  EXPECT_EQ(got.unreadable[0].error.reason, "CANNOT_OPEN");
  EXPECT_EQ(to_string(got.unreadable[0].from), "alice/phone");
  EXPECT_TRUE(peek(acme.bob).empty());

  const Collected answers = collect(acme.alice);
  EXPECT_TRUE(answers.receipts.empty());
  ASSERT_EQ(answers.notices.size(), 1);
  EXPECT_EQ(answers.notices[0].id, spoilt.id);
  EXPECT_EQ(answers.notices[0].kind, v1::NOTICE_KIND_CANNOT_OPEN);
  EXPECT_EQ(to_string(answers.notices[0].device), "bob/phone");
  EXPECT_TRUE(peek(acme.alice).empty());
}

TEST(SdkReceive, ATransientMessageReachesOnlyAReaderWhoIsThere) {
  Acme acme;
  must(acme.alice.send({.to = "bob", .body = "too early", .transient = true}));
  must(acme.alice.send({"bob", "waiting"}));
  Collected got;
  std::stop_source stop;
  const auto on_message = [&](const sdk::Message& message) {
    got.messages.push_back(message);
    if (message.transient) {
      stop.request_stop();
    } else {
      must(acme.alice.send({.to = "bob", .body = "typing", .transient = true}));
    }
    return Status();
  };
  must(acme.bob.receive({on_message}, {.deadline = in_a_minute(), .stop = stop.get_token()}));
  EXPECT_EQ(got.bodies(), (Bodies{"waiting", "typing"}));
  EXPECT_TRUE(peek(acme.bob).empty());
  EXPECT_TRUE(failed_with(acme.alice.send({.to = "bob", .want_receipt = true, .transient = true}),
                          reason::kMalformedEnvelope));
}

TEST(SdkReceive, MailWithNoHandlerStaysAndBlocksNothingEvenWhenItFillsTheWindow) {
  Acme acme("[limits]\nmax_window = 4\n");
  send_all(acme.bob, numbered("alice", 10));
  must(acme.alice.send({.to = "bob", .body = "hello", .want_receipt = true}));
  collect(acme.bob);

  Collected got;
  must(acme.alice.receive({.on_receipt = got.handlers().on_receipt},
                          {.caught_up = true, .deadline = in_a_minute()}));
  EXPECT_EQ(got.receipts.size(), 1);
  EXPECT_EQ(collect(acme.alice).messages.size(), 10);
}

TEST(SdkReceive, OneDeviceHasOneReceiverButMaySendMeanwhile) {
  Acme acme;
  must(acme.alice.send({"bob", "ping"}));
  const auto on_message = [&](const sdk::Message&) {
    sdk::Device other = acme.reload(acme.bob);
    EXPECT_TRUE(failed_with(other.receive({}, {.caught_up = true}), sdk::kAlreadyReceiving));
    must(other.send({"alice", "from another process"}));
    must(acme.bob.send({"alice", "from the handler"}));
    return Status();
  };
  must(acme.bob.receive({on_message}, {.caught_up = true}));
  EXPECT_EQ(collect(acme.alice).bodies(), (Bodies{"from another process", "from the handler"}));
}

}  // namespace
}  // namespace smgate::test
