// Mail, when another gateway accepts and acknowledges it too.

#include "tests/cluster/two_gateways.h"

namespace smgate::test {
namespace {

using SharedMail = TwoGateways;
using MailWatchCall = Call<v1::WatchMailRequest, v1::WatchMailResponse>;

TEST_P(EitherWay, MailFromBothGatewaysReachesSubscribersAndWatchesInOrder) {
  at(kB);
  SubscribeCall of_bo = listening(session(bo));
  MailWatchCall watch(
      [&](const auto& to) { return services().relay.watch_mail(session(ann), to); });
  watch.send({});
  ASSERT_TRUE(watch.receive().caught_up());
  take_one_way();

  Texts sent;
  for (int i = 0; i < 30; ++i) {
    at(i % 3 == 1 ? kB : kA);
    send(ann, "bo", sent.emplace_back(std::to_string(i)));
  }
  send(bo, "ann", "for the watch");
  EXPECT_EQ(texts(bo, receive(of_bo, sent.size())), sent);
  const v1::WatchMailResponse news = watch.receive();
  ASSERT_EQ(news.waiting_size(), 1);
  EXPECT_EQ(news.waiting(0).messages(), 1U);
}

TEST_P(EitherWay, AFeedGetsTheMailOfAUserThatItsGatewayHadNotHeardOf) {
  at(kB);
  v1::Subscription feed;
  feed.set_feed("workers");
  SubscribeCall call = listening(backend(), feed);
  take_one_way();
  at(kA);
  must(operator_of().tenant->catch_up());
  const Phone cy = add_phone("cy");
  send(ann, "cy", "welcome");
  EXPECT_EQ(texts(cy, receive(call, 1)), Texts{"welcome"});
  at(kB);
  EXPECT_EQ(faults("damaged_mail"), 0U);
}

TEST_P(EitherWay, AnAcknowledgementElsewhereFreesTheWindow) {
  send(ann, "bo", "1");
  send(ann, "bo", "2");
  at(kB);
  v1::Subscription narrow;
  narrow.set_window(1);
  SubscribeCall call = subscribe(session(bo), narrow);
  const Deliveries first = receive(call, 1);
  take_one_way();
  at(kA);
  EXPECT_EQ(acknowledge(session(bo), first.at(0).position()), "settled");
  EXPECT_EQ(texts(bo, receive(call, 1)), Texts{"2"});
}

TEST_F(SharedMail, ANewSubscriptionHasAllThatWasAcceptedElsewhereAndTakesItsPositions) {
  taps[kB].loses_news = true;
  send(ann, "bo", "1");
  send(ann, "bo", "2");
  v1::Subscription resumed;
  *resumed.mutable_after() = waiting(session(bo)).at(0).position();
  at(kB);
  EXPECT_EQ(texts(bo, waiting(session(bo), resumed)), Texts{"2"});
}

TEST_F(SharedMail, OneReadServesAllSubscribersAndNoneIsMadeForMailThatNoneWants) {
  const Phone cy = add_phone("cy");
  at(kB);
  std::vector<SubscribeCall> calls;
  calls.reserve(5);
  for (int i = 0; i < 5; ++i) calls.push_back(listening(session(bo)));
  taps[kB].confirms_nothing = true;
  const size_t before = taps[kB].mail_reads;

  at(kA);
  for (int i = 0; i < 5; ++i) send(ann, "cy", "for nobody at B");
  send(ann, "bo", "for all");
  for (SubscribeCall& call : calls) EXPECT_EQ(texts(bo, receive(call, 1)), Texts{"for all"});
  EXPECT_EQ(taps[kB].mail_reads - before, 1U);
}

TEST_F(SharedMail, TransientMailCrossesSealedAndKeepsItsPlace) {
  const Phone reader = add_phone("a-name-to-look-for");
  at(kB);
  must(operator_of().tenant->catch_up());
  SubscribeCall call = listening(session(reader));
  at(kA);
  SubmitCall submitting = submit_call(session(ann));
  const std::string& name = reader.address.user();
  submitting.send(batch_of({seal(ann, name, "1"), seal_for(ann, {&reader}, "2", as_transient)}));
  submitting.receive();
  EXPECT_EQ(outcome(session(ann), seal_for(ann, {&reader}, "3", as_transient)), "accepted");

  EXPECT_EQ(texts(reader, receive(call, 3)), (Texts{"1", "2", "3"}));
  EXPECT_EQ(texts(reader, waiting(session(reader))), Texts{"1"});
  const std::scoped_lock lock(taps[kA].mutex);
  EXPECT_FALSE(taps[kA].broadcast.empty());
  EXPECT_EQ(taps[kA].broadcast.find(name), Bytes::npos);
}

struct LongMail : TwoGateways {
  void configure() override { config.limits.max_body_bytes = 17 * gateway::kMiB; }
};

TEST_F(LongMail, ATransientMessageThatFillsTheWaitingRoomReachesAllItsDevices) {
  const Phone tablet = add_phone("bo", "tablet");
  SubscribeCall of_phone = listening(session(bo));
  SubscribeCall of_tablet = listening(session(tablet));
  const Bytes text(16 * gateway::kMiB, 'x');
  EXPECT_EQ(outcome(session(ann), seal_for(ann, {&bo, &tablet}, text, as_transient)), "accepted");
  EXPECT_GT(receive(of_phone, 1).at(0).envelope().body().size(), text.size());
  EXPECT_GT(receive(of_tablet, 1).at(0).envelope().body().size(), text.size());
}

TEST_F(SharedMail, AGatewayThatIsBehindJudgesMailByTheNewDirectory) {
  const v1::Address bot = add_held_device("bot");
  const std::string token = create_token().credential().token();
  at(kB);
  const gateway::Caller caller = must(services().access.authenticate(token));
  deafen(kB);
  const auto at_b = [&](const std::vector<v1::Submission>& submissions) {
    SubmitCall call(
        [&](const auto& to) { return core_of(kB).services().relay.submit(caller, to); });
    call.send(batch_of(submissions));
    const v1::SubmitResponse response = call.receive();
    Texts outcomes;
    for (const v1::SubmitResult& result : response.results()) outcomes.push_back(outcome(result));
    return outcomes;
  };

  // An unknown sender does not so much as make a letter.
  at(kA);
  const Phone cy = add_phone("cy");
  EXPECT_EQ(at_b({seal(cy, "ann", "from cy")}), Texts{"accepted"});

  const v1::Submission outdated = seal(ann, "bo", "for one device");
  const Phone laptop = add_phone("bo", "laptop");
  const Phone di = add_phone("di");
  EXPECT_EQ(at_b({outdated, seal(ann, "bo", "1"), draft_of(bot, "bo", "2"),
                  draft_of(bot, "di", "3"), draft_of(bot, "nobody", "4")}),
            (Texts{"WRONG_DEVICES", "accepted", "accepted", "accepted", "UNKNOWN_USER"}));
  EXPECT_EQ(texts(bo, waiting(session(bo))), (Texts{"1", "2"}));
  EXPECT_EQ(texts(laptop, waiting(session(laptop))), (Texts{"1", "2"}));
  EXPECT_EQ(texts(di, waiting(session(di))), Texts{"3"});
  at(kB);
  EXPECT_EQ(faults("commit_failed"), 0U);
}

TEST_F(SharedMail, MailGetsInWhileTheOtherGatewayNeverStopsChangingTheDirectory) {
  std::jthread importing([&there = core_of(kB)](const std::stop_token& stop) {
    const gateway::Caller caller{must(there.services().tenants.find("acme"))};
    for (int i = 0; !stop.stop_requested(); ++i) {
      v1::PutUsersRequest request;
      request.add_users()->set_id("user" + std::to_string(i));
      EXPECT_TRUE(caller.perform(
          system_time, [&] { return there.services().registrar.put_users(caller, request); }));
    }
  });
  for (int i = 0; i < 20; ++i) send(ann, "bo", "x");
}

TEST_F(SharedMail, AnUnknownOutcomeEndsOnlyItsOwnStreamAndItsMailStillComes) {
  SubscribeCall reading = listening(session(bo));
  const v1::Submission doubtful = seal(ann, "bo", "1");
  taps[kA].holds_next_answer = true;
  SubmitCall unlucky = submit_call(session(ann));
  unlucky.send(batch_of({doubtful}));
  const auto answer = taps[kA].held_answer.get_future().get();

  SubmitCall innocent = submit_call(session(ann));
  innocent.send(batch_of({seal(ann, "bo", "2")}));
  unlucky.send(batch_of({seal(ann, "bo", "must not overtake a retry")}));
  const auto& admitted = services().context.counters.admission.items;
  EXPECT_TRUE(eventually([&] { return admitted == 3; }));
  answer(reason::kOutcomeUnknown("The test lost it."));

  EXPECT_EQ(unlucky.status().error().reason, "OUTCOME_UNKNOWN");
  EXPECT_EQ(outcome(innocent.receive().results(0)), "accepted");
  EXPECT_EQ(texts(bo, receive(reading, 2)), (Texts{"1", "2"}));
  at(kB);
  EXPECT_EQ(outcome(session(ann), doubtful), "duplicate");
  EXPECT_EQ(texts(bo, waiting(session(bo))), (Texts{"1", "2"}));
}

TEST_F(SharedMail, TheQuotaCountsWhatEveryGatewayStored) {
  limit([](v1::TenantLimits& limits) { limits.set_max_stored_bytes(150'000); });
  send(ann, "bo", Bytes(100'000, 'x'));
  at(kB);
  must(services().tenants.catch_up());
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", Bytes(100'000, 'y'))), "QUOTA_EXCEEDED");
}

TEST_F(SharedMail, SweepsByBothGatewaysGiveOneNoticeAndSpareLiveMail) {
  const auto briefly = [&](v1::Header& header) {
    header.set_expires_at_ms(to_unix_ms(now() + 10min));
  };
  ASSERT_EQ(outcome(session(ann), seal_for(ann, {&bo}, "brief", briefly)), "accepted");
  send(ann, "bo", "lasting");
  clock_offset = 1h;
  const auto sweep = [](gateway::Core& where) {
    must(must(where.services().tenants.find("acme"))->confirm());
    where.retention().enforce(1h);
  };
  auto sweeping = std::async(std::launch::async, sweep, std::ref(core_of(kB)));
  sweep(core_of(kA));
  sweeping.get();

  const Deliveries notices = waiting(session(ann));
  ASSERT_EQ(notices.size(), 1U);
  EXPECT_EQ(notices[0].notice().kind(), v1::NOTICE_KIND_EXPIRED);
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"lasting"});
  for (const Which which : {kA, kB}) {
    at(which);
    EXPECT_EQ(faults("sweep_failed"), 0U);
  }
}

class WithAReplica : public TwoGateways {
  KvrocksCluster::Shape shape() const override { return {.replicas = 1, .sentinels = 0}; }
  void configure() override { config.kvrocks.timeout = 5s; }
};

TEST_F(WithAReplica, MailIsDeliveredOnlyOnceTheReplicaHasIt) {
  SubscribeCall here = listening(session(bo));
  at(kB);
  SubscribeCall there = listening(session(bo));
  at(kA);
  const v1::Submission message = seal(ann, "bo", "unconfirmed");
  SubmitCall call = submit_call(session(ann));
  kvrocks->server(1).pause();
  call.send(batch_of({message}));
  EXPECT_EQ(call.status().error().reason, "OUTCOME_UNKNOWN");
  const auto has_pulsed_in_vain = [&](Which which) {
    return core_of(which).services().context.counters.faults.counts()["pulse_failed"] > 0;
  };
  EXPECT_TRUE(eventually([&] { return has_pulsed_in_vain(kA) && has_pulsed_in_vain(kB); }));
  EXPECT_EQ(here.unread_bytes() + there.unread_bytes(), 0U);

  kvrocks->server(1).resume();
  kvrocks->await_replicas(1);
  EXPECT_TRUE(
      eventually_passes([&] { EXPECT_TRUE(submit(session(ann), message).has_accepted()); }));
  EXPECT_EQ(texts(bo, receive(here, 1)), Texts{"unconfirmed"});
  EXPECT_EQ(texts(bo, receive(there, 1)), Texts{"unconfirmed"});
}

}  // namespace
}  // namespace smgate::test
