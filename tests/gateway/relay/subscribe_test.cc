#include <thread>

#include "base/reasons.h"
#include "envelope/header.h"
#include "tests/gateway/rig.h"

namespace smgate::test {
namespace {

using namespace std::literals;
using Recipients = std::vector<envelope::Recipient>;

class Subscribe : public Rig {
 protected:
  static void want_receipt(v1::Header& header, Recipients& /*to*/) {
    header.set_receipt_wanted(true);
  }

  static v1::Subscription of(const std::vector<v1::Address>& mailboxes) {
    v1::Subscription start;
    start.mutable_mailboxes()->Add(mailboxes.begin(), mailboxes.end());
    return start;
  }

  static Texts owners(const Deliveries& deliveries) {
    Texts all;
    for (const v1::Delivery& delivery : deliveries) all.push_back(delivery.mailbox().user());
    return all;
  }

  bool is_genuine(const v1::Receipt& receipt) {
    return receipt.value() == envelope::expected_receipt(engine, ann.receipt_key, ann.address,
                                                         receipt.message_id(), receipt.recipient())
                                  .copy();
  }
};

TEST_F(Subscribe, DeliversWaitingMailAndThenNewMail) {
  send(ann, "bo", "waiting");
  SubscribeCall call = subscribe(session(bo));
  EXPECT_EQ(texts(bo, receive(call, 1)), Texts{"waiting"});
  send(ann, "bo", "fresh");
  EXPECT_EQ(texts(bo, receive(call, 1)), Texts{"fresh"});
}

TEST_F(Subscribe, RedeliversUntilAcknowledged) {
  for (const char* text : {"1", "2", "3"}) send(ann, "bo", text);
  {
    SubscribeCall call = subscribe(session(bo));
    call.send(ack_of(receive(call, 3)[1].position()));
    call.close();
    EXPECT_TRUE(succeeded(call.status()));
  }
  restart();
  EXPECT_EQ(texts(bo, waiting(session(bo))), (Texts{"1", "3"}));
}

TEST_F(Subscribe, ACursorSkipsAndOneFromAnotherEpochDoesNothing) {
  for (const char* text : {"1", "2"}) send(ann, "bo", text);
  v1::Subscription start;
  *start.mutable_after() = waiting(session(bo))[0].position();
  EXPECT_EQ(texts(bo, waiting(session(bo), start)), Texts{"2"});
  start.mutable_after()->set_epoch(start.after().epoch() + 1);
  EXPECT_EQ(acknowledge(session(bo), start.after()), "WRONG_EPOCH");
  EXPECT_EQ(texts(bo, waiting(session(bo), start)), (Texts{"1", "2"}));
}

TEST_F(Subscribe, AReceiptReachesTheSenderOnceAndOnlyIfGenuine) {
  ASSERT_EQ(outcome(session(ann), seal(ann, "bo", "x", want_receipt)), "accepted");
  const v1::Delivery delivery = waiting(session(bo)).at(0);
  EXPECT_EQ(acknowledge(session(bo), delivery.position(), Bytes(32, 'x')), "BAD_RECEIPT");
  EXPECT_EQ(waiting(session(bo)).size(), 1U);
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_EQ(acknowledge(session(bo), delivery.position(), open(bo, delivery).receipt), "settled");
  }
  restart();
  const Deliveries receipts = waiting(backend());
  ASSERT_EQ(owners(receipts), Texts{"ann"});
  EXPECT_TRUE(is_genuine(receipts[0].receipt()));
}

TEST_F(Subscribe, OnlyAnAddresseeThatWasAskedSendsAReceipt) {
  const Phone laptop = add_phone("ann", "laptop");
  ASSERT_EQ(outcome(session(ann), seal(ann, "bo", "x", want_receipt)), "accepted");
  send(ann, "bo", "no receipt wanted");
  const v1::Delivery copy = waiting(session(laptop)).at(0);
  const v1::Delivery unasked = waiting(session(bo)).at(1);
  EXPECT_EQ(acknowledge(session(laptop), copy.position(), open(laptop, copy).receipt), "settled");
  EXPECT_EQ(acknowledge(session(bo), unasked.position(), open(bo, unasked).receipt), "settled");
  EXPECT_TRUE(waiting(session(ann)).empty());
}

TEST_F(Subscribe, AReceiptWithNoRoomIsCountedAndTheAcknowledgementStands) {
  config.limits.max_mailbox_depth = 1;
  restart();
  for (int i = 0; i < 2; ++i) {
    ASSERT_EQ(outcome(session(ann), seal(ann, "bo", "x", want_receipt)), "accepted");
    const v1::Delivery delivery = waiting(session(bo)).at(0);
    EXPECT_EQ(acknowledge(session(bo), delivery.position(), open(bo, delivery).receipt), "settled");
  }
  EXPECT_EQ(owners(waiting(backend())), Texts{"ann"});
  EXPECT_EQ(faults("receipt_dropped"), 1U);
}

TEST_F(Subscribe, AFeedHasTheMailboxesThatItsTokenCoversAndNoOthers) {
  add_tenant("rival");
  add_phone("bo", "phone", "rival");
  SubscribeCall live = subscribe(backend({"bo", "cy"}));
  ASSERT_TRUE(live.receive().caught_up());
  add_phone("cy");
  for (const char* user : {"bo", "ann", "cy"}) send(ann, user, "x");

  EXPECT_EQ(owners(receive(live, 2)), (Texts{"bo", "cy"}));
  EXPECT_EQ(owners(waiting(backend({"bo", "cy"}))), (Texts{"bo", "cy"}));
  EXPECT_EQ(owners(waiting(backend())), (Texts{"bo", "ann", "cy"}));
  EXPECT_EQ(owners(waiting(backend(), of({ann.address, bo.address, bo.address}))),
            (Texts{"bo", "ann"}));
  EXPECT_EQ(owners(waiting(backend({"nobody"}))), Texts{});
  EXPECT_EQ(owners(waiting(backend({}, "rival"))), Texts{});
  for (const gateway::Caller& caller : {session(ann), backend({"ann"})}) {
    EXPECT_TRUE(failed_with(subscribe(caller, of({bo.address})).status(), reason::kNotAllowed));
  }
}

TEST_F(Subscribe, NobodyAcknowledgesAnothersMail) {
  add_tenant("rival");
  send(ann, "bo", "x");
  const v1::Position position = waiting(session(bo)).at(0).position();
  for (const gateway::Caller& caller : {session(ann), backend({"ann"}), backend({}, "rival")}) {
    EXPECT_EQ(acknowledge(caller, position), "settled");
  }
  EXPECT_EQ(waiting(session(bo)).size(), 1U);
}

TEST_F(Subscribe, AReaderThatNeverAcknowledgesCostsItsWindow) {
  v1::Subscription start;
  start.set_window(2);
  SubscribeCall call = subscribe(session(bo), start);
  ASSERT_TRUE(call.receive().caught_up());
  for (const char* text : {"1", "2", "3", "4"}) send(ann, "bo", text);
  const Deliveries first = receive(call, 2);
  ASSERT_EQ(texts(bo, first), (Texts{"1", "2"}));
  EXPECT_EQ(call.unread_bytes(), 0U);
  call.send(ack_of(first[0].position()));
  EXPECT_EQ(texts(bo, receive(call, 1)), Texts{"3"});
}

TEST_F(Subscribe, AnAcknowledgementOnAnotherStreamFreesTheWindow) {
  const Texts sent{"1", "2", "3"};
  v1::Subscription start;
  start.set_window(1);
  for (const gateway::Caller& reader : {session(bo), backend()}) {
    for (const std::string& text : sent) send(ann, "bo", text);
    SubscribeCall call = subscribe(reader, start);
    for (const std::string& text : sent) {
      const Deliveries got = receive(call, 1);
      ASSERT_EQ(texts(bo, got), Texts{text});
      EXPECT_EQ(acknowledge(session(bo), got[0].position()), "settled");
    }
  }
}

TEST_F(Subscribe, AReaderThatNeverReadsCostsItsBuffer) {
  config.limits.stream_buffer_bytes = 64 * gateway::kKiB;
  restart();
  SubscribeCall call = subscribe(session(bo));
  Texts sent;
  for (char letter = 'a'; letter < 'u'; ++letter)
    send(ann, "bo", sent.emplace_back(20'000, letter));
  EXPECT_LT(call.unread_bytes(), 90'000U);
  EXPECT_TRUE(texts(bo, receive(call, sent.size())) == sent);
}

TEST_F(Subscribe, MailExpiresAtItsOwnTimeOrAtRetentionWhicheverIsFirst) {
  const auto brief = [](v1::Header& header, Recipients&) {
    header.set_expires_at_ms(header.sent_at_ms() + 600'000);
  };
  ASSERT_EQ(outcome(session(ann), seal(ann, "bo", "brief", brief)), "accepted");
  send(ann, "bo", "lasting");
  clock_offset = 11min;
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"lasting"});
  clock_offset = std::chrono::days(31);
  core->retention().enforce(std::chrono::days(31));
  EXPECT_EQ(waiting(backend()).size(), 2U) << "the sender's notices, which expire in their turn";
  clock_offset = std::chrono::days(62);
  core->retention().enforce(std::chrono::days(31));
  core.reset();
  EXPECT_EQ(live_bytes_in_store(scratch.path(), "log"), 0U);
}

TEST_F(Subscribe, HeldKeysOpenMailInOrderAndInBatches) {
  const v1::Address bot = add_held_device("bot");
  const Phone stranger = make_phone("bot", "held");
  std::vector<v1::Submission> sent(20);
  for (size_t i = 0; i < sent.size(); ++i) {
    sent[i] = seal(ann, "bot", std::to_string(i), [&](v1::Header& header, Recipients& to) {
      header.set_receipt_wanted(true);
      if (i == 5) to = {stranger.recipient()};
      if (i == 6) header.set_suite(v1::SUITE_SM2_DIRECT);
    });
  }
  SubscribeCall live = subscribe(backend(), of({bot}));
  ASSERT_TRUE(live.receive().caught_up());
  SubmitCall call = submit_call(session(ann));
  call.send(batch_of(sent));

  const Deliveries fresh = receive(live, sent.size());
  EXPECT_LT(services().context.counters.opening.batches, 5U);
  for (const Deliveries& got : {fresh, waiting(backend({"bot"}))}) {
    ASSERT_EQ(got.size(), sent.size());
    for (size_t i = 0; i < got.size(); ++i) {
      EXPECT_EQ(got[i].opened().plaintext(), i == 5 ? "" : std::to_string(i));
      EXPECT_EQ(got[i].error().reason(), i == 5 ? "CANNOT_OPEN" : "");
    }
  }
  EXPECT_EQ(faults("cannot_open"), 2U);
  SubscribeCall sender = subscribe(session(ann));
  live.send(ack_of(fresh[0].position(), fresh[0].opened().receipt()));
  EXPECT_TRUE(is_genuine(receive(sender, 1)[0].receipt()));
}

TEST_F(Subscribe, DamagedMailIsReportedAndWhatIsBehindItFlows) {
  send(ann, "bo", "lost");
  core.reset();
  overwrite_in_store(scratch.path(), "log", "", "rubbish");
  restart();
  send(ann, "bo", "next");
  const Deliveries got = waiting(session(bo));
  ASSERT_EQ(got.size(), 2U);
  EXPECT_EQ(got[0].error().reason(), "DAMAGED");
  EXPECT_EQ(faults("damaged_mail"), 1U);
  EXPECT_EQ(acknowledge(session(bo), got[0].position()), "settled");
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"next"});
}

TEST_F(Subscribe, RevocationAndExpiryCloseStreams) {
  const v1::CreateTokenResponse token = create_token();
  const gateway::Caller doomed = must(services().access.authenticate(token.credential().token()));
  SubscribeCall feed = subscribe(doomed);
  SubscribeCall revoked = subscribe(session(bo));
  SubmitCall expiring = submit_call(session(ann));

  revoke(bo.address);
  EXPECT_TRUE(failed_with(revoked.status(), reason::kRevoked));
  v1::RevokeTokenRequest request;
  request.set_tenant("acme");
  request.set_id(token.info().id());
  must(services().administration.revoke_token(request));
  EXPECT_TRUE(failed_with(feed.status(), reason::kRevoked));
  EXPECT_TRUE(failed_with(submit_call(doomed).status(), reason::kRevoked));

  expiring.send({});
  expiring.receive();
  clock_offset = 61min;
  core->watch();
  EXPECT_TRUE(failed_with(expiring.status(), reason::kTokenExpired));
}

TEST_F(Subscribe, ACallerHasALimitedNumberOfStreams) {
  config.limits.max_streams_per_caller = 2;
  restart();
  const SubscribeCall first = subscribe(session(bo));
  {
    const SubscribeCall second = subscribe(session(bo));
    EXPECT_TRUE(failed_with(submit_call(session(bo)).status(), reason::kOverloaded));
  }
  send(bo, "ann", "there is room again");
}

TEST_F(Subscribe, StartComesFirstAndOnce) {
  SubscribeCall unstarted(
      [&](const auto& outlet) { return services().relay.subscribe(session(bo), outlet); });
  unstarted.send({});
  EXPECT_TRUE(failed_with(unstarted.status(), reason::kBadRequest));
  SubscribeCall twice = subscribe(session(bo));
  v1::SubscribeRequest again;
  again.mutable_start();
  twice.send(again);
  EXPECT_TRUE(failed_with(twice.status(), reason::kBadRequest));
}

// The window is small and the readers reconnect, so they keep passing between behind and live.
TEST_F(Subscribe, EveryMessageArrivesInOrderUnderConcurrentLoad) {
  constexpr size_t kMessages = 60;
  const auto exchange = [&](const std::string& name) {
    const Phone from = add_phone("from-" + name);
    const v1::Address to = add_held_device("to-" + name);
    const gateway::Caller caller = backend({from.address.user(), to.user()});
    const std::jthread sender([&] {
      SubmitCall call = submit_call(caller);
      for (size_t i = 0; i < kMessages; ++i) {
        call.send(batch_of({seal(from, to.user(), std::to_string(i), want_receipt)}));
      }
      call.close();
      EXPECT_TRUE(succeeded(call.status()));
    });
    v1::Subscription start = of({to});
    start.set_window(3);
    for (size_t next = 0; next < kMessages;) {
      SubscribeCall call = subscribe(caller, start);
      for (const size_t stop = std::min(next + 17, kMessages); next < stop;) {
        for (const v1::Delivery& delivery : receive(call, 1)) {
          ASSERT_EQ(delivery.opened().plaintext(), std::to_string(next++));
          call.send(ack_of(delivery.position(), delivery.opened().receipt()));
        }
      }
      call.close();
      ASSERT_TRUE(succeeded(call.status()));
    }
    EXPECT_EQ(waiting(session(from)).size(), kMessages);
  };
  std::vector<std::jthread> pairs;
  for (const char* name : {"a", "b", "c"}) pairs.emplace_back(exchange, name);
}

}  // namespace
}  // namespace smgate::test
