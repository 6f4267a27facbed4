// What one tenant or reader can cost the others.

#include <latch>
#include <thread>

#include "base/await.h"
#include "smgate/v1/crypto.pb.h"
#include "tests/gateway/relay/office.h"
#include "tests/support/heap.h"

namespace smgate::test {
namespace {

using gateway::kKiB;
using gateway::kMiB;
using Fairness = Office;

/// By the length of the other tenant's message. A short one takes the side lane, and a long one is
/// more than a quiet tenant's burst and so takes the fair queue.
class Flood : public Office, public testing::WithParamInterface<size_t> {};
INSTANTIATE_TEST_SUITE_P(Fairness, Flood, testing::Values(10, 600 * kKiB),
                         testing::PrintToStringParamName());

TEST_P(Flood, IsOvertakenByAnotherTenantsMessage) {
  constexpr size_t kStreams = 8;
  constexpr size_t kBatch = 512;
  config.engine.workers = 1;
  restart();
  add_tenant("quiet");
  const Phone di = add_phone("di", "phone", "quiet");
  const Phone ed = add_phone("ed", "phone", "quiet");
  const gateway::Caller sender = session(di);
  SubscribeCall reader = listening(session(ed));
  Bytes text = "still here";
  text.resize(GetParam(), '.');
  const v1::Submission quiet = seal(di, "ed", text);

  const v1::Address bot = add_held_device("bot");
  std::vector<v1::SubmitRequest> requests(kStreams);
  std::vector<SubmitCall> flood;
  for (v1::SubmitRequest& request : requests) {
    for (size_t i = 0; i < kBatch; ++i) *request.add_submissions() = draft_of(bot, "bo", "flood");
    flood.push_back(submit_call(backend()));
  }
  for (size_t i = 0; i < kStreams; ++i) flood[i].send(requests[i]);
  // Counted in work, not in time: the quiet tenant is admitted long before the flood has been.
  ASSERT_EQ(outcome(sender, quiet), "accepted");
  const auto accepted_at = [](const v1::SubmitResult& result) {
    return result.accepted().accepted_at_ms();
  };
  const v1::Delivery delivery = receive(reader, 1)[0];
  EXPECT_EQ(open(ed, delivery).text, text);
  size_t overtaken = 0;
  for (SubmitCall& call : flood) {
    const v1::SubmitResponse response = call.receive();
    for (const v1::SubmitResult& result : response.results()) {
      ASSERT_EQ(outcome(result), "accepted");
      if (accepted_at(result) >= delivery.accepted_at_ms()) ++overtaken;
    }
  }
  EXPECT_GT(overtaken, kBatch);
}

TEST_F(Fairness, AQuietTenantsMessageIsAdmittedWhileAnotherHoldsEveryWorker) {
  config.engine.workers = 1;
  restart();
  add_tenant("busy");
  const gateway::Caller busy = backend({}, "busy");
  v1::DigestRequest flood;
  for (int i = 0; i < 500; ++i) flood.add_messages(Bytes(4 * kKiB, 'x'));
  const auto& admitted = services().context.counters.admission.items;
  SubmitCall call = submit_call(session(ann));

  const auto passes_the_worker = [&] {
    const v1::SubmitRequest request = batch_of({seal(ann, "bo", "still here")});
    call.send({});
    call.receive();
    v1::DigestResponse response;
    const auto released = std::make_shared<std::latch>(1);
    must(await<Status>([&](const auto& done) {
      services().crypto.serve(busy, flood, response, [done, released](const Status& status) {
        done(status);
        released->wait();
      });
    }));
    const uint64_t before = admitted;
    call.send(request);
    for (int i = 0; i < 100 && admitted == before; ++i) std::this_thread::sleep_for(10ms);
    const bool has_passed = admitted != before;
    released->count_down();
    EXPECT_EQ(outcome(call.receive().results(0)), "accepted");
    return has_passed;
  };
  // On a slow machine the lane may have been held for too long at that moment.
  for (int tries = 1; !passes_the_worker(); ++tries) ASSERT_LT(tries, 20);
}

TEST_F(Fairness, ATenantOverItsRateWaitsAndFarOverItIsRefusedWithADelay) {
  add_tenant("quiet");
  const Phone di = add_phone("di", "phone", "quiet");
  const v1::Address bot = add_held_device("bot");
  const auto drafts = [&](size_t count) {
    v1::SubmitRequest request;
    for (size_t i = 0; i < count; ++i) *request.add_submissions() = draft_of(bot, "bo", "x");
    return request;
  };
  limit([](auto& limits) { limits.set_messages_per_second(10); });
  EXPECT_EQ(services().relay.limits(*operator_of().tenant).messages_per_second(), 10U);

  const v1::SubmitRequest large = drafts(600);
  SubmitCall call = submit_call(backend());
  call.send(drafts(29));
  call.send(large);
  EXPECT_EQ(call.receive().results_size(), 29);
  send(di, "di", "another tenant's rate is its own");
  pass(2s);
  EXPECT_EQ(call.receive().results_size(), 600);

  call.send(drafts(1));
  const Status refused = call.status();
  ASSERT_TRUE(failed_with(refused, reason::kRateLimited));
  pass(refused.error().retry_after);
  EXPECT_EQ(outcome(backend(), draft_of(bot, "bo", "x")), "accepted");
  EXPECT_EQ(waiting(session(bo)).size(), 630U);
}

TEST_F(Fairness, ASubmissionThatWaitsForTheRateIsNotOvertakenByOtherCalls) {
  limit([](auto& limits) { limits.set_bytes_per_second(100 * kKiB); });
  const gateway::TenantRef tenant = operator_of().tenant;
  const v1::SubmitRequest request = batch_of({seal(ann, "bo", "x")});
  SubmitCall call = submit_call(session(ann));
  must(tenant->charge(0, 280 * kKiB));
  call.send(request);
  waiting(session(bo));  // The tenant's strand has now seen the request.
  clock_offset = 2s;
  must(tenant->charge(0, 200 * kKiB));
  core->watch();
  EXPECT_EQ(outcome(call.receive().results(0)), "accepted");
}

TEST_F(Fairness, ATenantsOwnLimitsOfBytesHold) {
  limit([](auto& limits) { limits.set_max_stored_bytes(100 * kKiB); });
  send(ann, "bo", Bytes(60 * kKiB, 'x'));
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", Bytes(60 * kKiB, 'x'))), "QUOTA_EXCEEDED");

  limit([](auto& limits) { limits.set_bytes_per_second(100); });
  send(ann, "bo", Bytes(30 * kKiB, 'x'));
  SubmitCall call = submit_call(session(ann));
  call.send(batch_of({seal(ann, "bo", "x")}));
  EXPECT_TRUE(failed_with(call.status(), reason::kRateLimited));
}

TEST_F(Fairness, ReadersThatNeverAcknowledgeOrNeverReadDoNotGrowTheHeap) {
  constexpr size_t kMessages = 48;
  const Bytes text(kMiB, 'x');
  config.store.cache_bytes = 8 * kMiB;
  config.limits.stream_buffer_bytes = kMiB;
  for (size_t i = 0; i < kMessages; ++i) send(ann, "bo", text);
  restart();
  ASSERT_EQ(waiting(session(bo)).size(), kMessages);  // This fills the store's cache.
  const size_t before = heap_in_use();

  const SubscribeCall never_reads = subscribe(session(bo));
  SubscribeCall never_acknowledges = subscribe(session(bo));
  for (size_t i = 0; i < kMessages; ++i) receive(never_acknowledges, 1);
  const v1::Submission passing = seal_for(ann, {&bo}, text, as_transient);
  for (size_t i = 0; i < kMessages; ++i) ASSERT_EQ(outcome(session(ann), passing), "accepted");
  EXPECT_LT(heap_in_use(), before + kMessages * kMiB / 2);
}

}  // namespace
}  // namespace smgate::test
