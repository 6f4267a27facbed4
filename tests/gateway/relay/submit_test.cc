#include <thread>

#include "base/reasons.h"
#include "envelope/header.h"
#include "tests/gateway/rig.h"

namespace smgate::test {
namespace {

using namespace std::literals;
using Recipients = std::vector<envelope::Recipient>;

class Submit : public Rig {
 protected:
  static Adjust with_id(const Bytes& id) {
    return [=](v1::Header& header, Recipients&) { header.set_message_id(id); };
  }
  Adjust sent_in(std::chrono::milliseconds offset) {
    return [=, this](v1::Header& header, Recipients&) {
      header.set_sent_at_ms(to_unix_ms(now() + offset));
    };
  }
  static v1::Submission draft(const v1::Address& from, const std::string& to, const Bytes& text) {
    v1::Submission submission;
    *submission.mutable_draft()->mutable_sender() = from;
    submission.mutable_draft()->set_user(to);
    submission.mutable_draft()->set_message_id("sixteen byte id.");
    submission.mutable_draft()->set_plaintext(text);
    return submission;
  }
};

TEST_F(Submit, WhatIsAcceptedSurvivesAPowerCut) {
  send(ann, "bo", "你好");
  restart();
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"你好"});
}

TEST_F(Submit, OneBadItemNeverFailsItsNeighbours) {
  Phone forger = ann;
  forger.signing = engine.generate_key();
  v1::Submission tampered = seal(ann, "bo", "x");
  (*tampered.mutable_envelope()->mutable_body())[0] ^= 1;
  v1::Submission bent = seal(ann, "bo", "x");
  (*bent.mutable_envelope()->mutable_capsules(0)->mutable_ciphertext())[99] ^= 1;
  v1::Submission garbled = seal(ann, "bo", "x");
  garbled.mutable_envelope()->set_header("\xff");
  const auto other_key = [](v1::Header& header, Recipients&) { header.set_signing_key_version(2); };
  const auto expired = [&](v1::Header& header, Recipients&) {
    header.set_expires_at_ms(header.sent_at_ms() - 1000);
    header.set_sent_at_ms(header.sent_at_ms() - 2000);
  };
  const std::vector<std::pair<v1::Submission, std::string>> cases{
      {seal(ann, "bo", "first"), "accepted"},
      {tampered, "BAD_DIGEST"},
      {bent, "BAD_CHECK"},
      {seal(forger, "bo", "x"), "BAD_SIGNATURE"},
      {seal(ann, "bo", "x", other_key), "BAD_SIGNATURE"},
      {garbled, "MALFORMED_ENVELOPE"},
      {v1::Submission(), "BAD_REQUEST"},
      {seal(bo, "ann", "x"), "NOT_ALLOWED"},
      {seal(ann, "nobody", "x"), "UNKNOWN_USER"},
      {seal(ann, "bo", "x", sent_in(6min)), "BAD_SEND_TIME"},
      {seal(ann, "bo", "x", sent_in(-25h)), "BAD_SEND_TIME"},
      {seal(ann, "bo", "x", expired), "EXPIRED"},
      {draft(ann.address, "bo", "x"), "WRONG_CUSTODY"},
      {seal(ann, "bo", "early", sent_in(4min)), "accepted"},
      {seal(ann, "bo", "late", sent_in(-23h)), "accepted"},
  };
  v1::SubmitRequest request;
  for (const auto& one : cases) *request.add_submissions() = one.first;
  SubmitCall call = submit_call(session(ann));
  call.send(request);
  const v1::SubmitResponse response = call.receive();
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(outcome(response.results(static_cast<int>(i))), cases[i].second) << "item " << i;
  }
  EXPECT_EQ(texts(bo, waiting(session(bo))), (Texts{"first", "early", "late"}));
  EXPECT_EQ(services().context.counters.refused.counts()["BAD_SIGNATURE"], 2U);
}

TEST_F(Submit, AStreamKeepsItsOrderThoughItsChecksRunInParallel) {
  Texts sent;
  std::vector<v1::SubmitRequest> requests(12);
  for (size_t i = 0; i < requests.size(); ++i) {
    for (size_t item = 0; item < (i % 2 == 0 ? 9 : 1); ++item) {
      sent.push_back(std::to_string(sent.size()) + Bytes(item == 4 ? 100'000 : 0, '.'));
      *requests[i].add_submissions() = seal(ann, "bo", sent.back());
    }
  }
  SubmitCall call = submit_call(session(ann));
  for (const v1::SubmitRequest& request : requests) call.send(request);
  call.close();
  for (const auto& request : requests)
    EXPECT_EQ(call.receive().results_size(), request.submissions_size());
  EXPECT_TRUE(succeeded(call.status()));
  EXPECT_TRUE(texts(bo, waiting(session(bo))) == sent);
}

TEST_F(Submit, ADuplicateGetsTheFirstResultWhateverHasChanged) {
  const Bytes id(16, 'i');
  const v1::Submission original = seal(ann, "bo", "once", with_id(id));
  const v1::SubmitResult first = submit(session(ann), original);
  add_phone("bo", "laptop");
  revoke(ann.address);
  config.store.reserve_bytes = UINT64_MAX;
  restart();

  const v1::SubmitResult again = submit(backend(), original);
  EXPECT_EQ(outcome(again), "duplicate");
  EXPECT_EQ(again.accepted().accepted_at_ms(), first.accepted().accepted_at_ms());
  EXPECT_EQ(outcome(backend(), seal(ann, "bo", "other", with_id(id))), "ID_REUSED");
  EXPECT_EQ(waiting(backend()).size(), 1U);
}

TEST_F(Submit, IdsBelongToTheirSender) {
  const Bytes id(16, 'i');
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", "a", with_id(id))), "accepted");
  EXPECT_EQ(outcome(session(bo), seal(bo, "ann", "b", with_id(id))), "accepted");
}

TEST_F(Submit, AClockThatLeapsAheadForAWhileDeletesNothing) {
  const v1::Submission original = seal(ann, "bo", "once");
  ASSERT_EQ(outcome(session(ann), original), "accepted");
  core->retention().enforce(30s);
  clock_offset = std::chrono::days(400);
  core->retention().enforce(30s);
  EXPECT_EQ(faults("clock_stepped"), 1U);
  restart();
  core->retention().enforce(1h);
  clock_offset = 0ms;
  EXPECT_EQ(outcome(session(ann), original), "duplicate");
  EXPECT_EQ(waiting(session(bo)).size(), 1U);
}

TEST_F(Submit, AClockSetBackNeitherReopensTheReplayWindowNorStopsNewMail) {
  const v1::Submission unseen = seal(ann, "bo", "could be a forgotten duplicate");
  send(ann, "bo", "later");
  clock_offset = std::chrono::days(400);
  core->retention().enforce(25h);
  clock_offset = 1s;
  restart();
  EXPECT_TRUE(waiting(session(bo)).empty()) << "a leap that lasts a day is believed";
  EXPECT_EQ(outcome(session(ann), unseen), "BAD_SEND_TIME");
  send(ann, "bo", "still works");
}

TEST_F(Submit, ADraftOvertakenByANewDeviceIsSealedAgain) {
  const v1::Submission hello = draft(add_held_device("bot"), "bo", "hi");
  const gateway::TenantRef tenant = operator_of().tenant;
  SubmitCall call = submit_call(backend());
  {
    const gateway::Turns::Turn turn = tenant->turns().wait();
    call.send(batch_of({hello}));
    while (services().context.counters.admission.items == 0) std::this_thread::yield();
    gateway::User user = *must(tenant->directory().user("bo"));
    gateway::Device tablet = user.devices[0];
    tablet.mailbox = gateway::random_id<gateway::MailboxId>();
    tablet.address.set_device("tablet");
    user.devices.push_back(tablet);
    must(tenant->directory().save({user}));
  }
  EXPECT_EQ(outcome(call.receive().results(0)), "accepted");
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"hi"});
  EXPECT_EQ(waiting(backend()).size(), 2U);
}

TEST_F(Submit, WrongCoverageIsListedAndStoresNothing) {
  const Phone laptop = add_phone("ann", "laptop");
  const Phone tablet = add_phone("bo", "tablet");
  const Phone cy = add_phone("cy");
  const Bytes id(16, 'i');
  const v1::Error error = submit(session(ann), seal(ann, "bo", "x",
                                                    [&](v1::Header& header, Recipients& to) {
                                                      header.set_message_id(id);
                                                      to = {bo.recipient(), tablet.recipient(),
                                                            cy.recipient(), bo.recipient()};
                                                      to[1].key_version = 2;
                                                    }))
                              .error();
  const auto names = [](const auto& addresses) {
    Texts all;
    for (const v1::Address& address : addresses) all.push_back(envelope::to_string(address));
    return all;
  };
  EXPECT_EQ(error.reason(), "WRONG_DEVICES");
  EXPECT_EQ(names(error.devices().missing()), Texts{"ann/laptop"});
  EXPECT_EQ(names(error.devices().extra()), (Texts{"cy/phone", "bo/phone"}));
  EXPECT_EQ(names(error.devices().stale()), Texts{"bo/tablet"});
  EXPECT_TRUE(waiting(backend()).empty());

  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", "all", with_id(id))), "accepted");
  for (const Phone& reader : {bo, tablet, laptop}) {
    const Deliveries got = waiting(session(reader));
    ASSERT_EQ(texts(reader, got), Texts{"all"});
    EXPECT_EQ(got[0].envelope().capsules_size(), 1);
    EXPECT_EQ(got[0].role(),
              reader.address.user() == "bo" ? v1::ROLE_RECIPIENT : v1::ROLE_SENDER_COPY);
  }
}

TEST_F(Submit, Sm2DirectGoesToOneDeviceAlone) {
  const Phone tablet = add_phone("bo", "tablet");
  const auto direct = [&](v1::Header& header, Recipients& to) {
    header.set_suite(v1::SUITE_SM2_DIRECT);
    header.set_receipt_wanted(true);
    to = {tablet.recipient()};
  };
  ASSERT_EQ(outcome(session(ann), seal(ann, "bo", "direct", direct)), "accepted");
  restart();
  const Deliveries got = waiting(backend());
  ASSERT_EQ(texts(tablet, got), Texts{"direct"});
  EXPECT_EQ(acknowledge(session(tablet), got[0].position(), open(tablet, got[0]).receipt),
            "settled");
  EXPECT_TRUE(waiting(session(ann)).at(0).has_receipt());
  revoke(tablet.address);
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", "direct", direct)), "WRONG_DEVICES");
}

TEST_F(Submit, RevokedDevicesNeitherSendNorReceive) {
  revoke(bo.address);
  EXPECT_EQ(outcome(backend(), seal(bo, "ann", "x")), "SENDER_RETIRED");
  EXPECT_EQ(outcome(backend(), seal(ann, "bo", "x")), "NO_DEVICES");
}

TEST_F(Submit, AFullMailboxIsSkippedAndNamed) {
  config.limits.max_mailbox_depth = 1;
  restart();
  send(ann, "bo", "fills the phone");
  add_phone("bo", "tablet");
  const v1::Acceptance accepted =
      submit(session(ann), seal(ann, "bo", "fills the tablet")).accepted();
  ASSERT_EQ(accepted.skipped_size(), 1);
  EXPECT_EQ(envelope::to_string(accepted.skipped(0)), "bo/phone");
  const v1::Error full = submit(session(ann), seal(ann, "bo", "x")).error();
  EXPECT_EQ(full.reason(), "MAILBOX_FULL");
  EXPECT_GT(full.retry_after_ms(), 0U);
}

TEST_F(Submit, LimitsHoldExactly) {
  config.limits.max_body_bytes = 2000;
  config.limits.max_stored_bytes = 3000;
  config.limits.max_batch_items = 2;
  config.limits.max_devices_per_envelope = 1;
  restart();
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", Bytes(2001, 'x'))), "TOO_LARGE");
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", Bytes(2000, 'x'))), "accepted");
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", Bytes(2000, 'x'))), "QUOTA_EXCEEDED");
  add_phone("bo", "tablet");
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", "x")), "TOO_LARGE");

  SubmitCall call = submit_call(session(ann));
  call.send(batch_of({{}, {}}));
  call.send(batch_of({{}, {}, {}}));
  EXPECT_EQ(call.receive().results_size(), 2);
  EXPECT_TRUE(failed_with(call.status(), reason::kTooLarge));
}

TEST_F(Submit, AtTheFreeSpaceReserveMailStopsAndAcknowledgementsGoOn) {
  send(ann, "bo", "before");
  config.store.reserve_bytes = UINT64_MAX;
  restart();
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", "x")), "DISK_FULL");
  EXPECT_EQ(faults("disk_full"), 1U);
  EXPECT_EQ(acknowledge(session(bo), waiting(session(bo)).at(0).position()), "settled");
  EXPECT_TRUE(waiting(session(bo)).empty());
}

TEST_F(Submit, AFailedSyncEndsTheStreamAndARetryKeepsTheOrder) {
  const v1::SubmitRequest first = batch_of({seal(ann, "bo", "1")});
  const v1::SubmitRequest second = batch_of({seal(ann, "bo", "2")});
  {
    SubmitCall call = submit_call(session(ann));
    {
      const std::scoped_lock stall(disk.stall);
      disk.fail_syncs = true;
      call.send(first);
      call.send(second);
    }
    EXPECT_TRUE(failed_with(call.status(), reason::kOutcomeUnknown));
    EXPECT_GE(faults("commit_failed"), 1U);
    EXPECT_TRUE(waiting(session(bo)).empty());
  }
  core.reset();
  disk.fail_syncs = false;
  restart();
  for (const auto& request : {first, second}) {
    EXPECT_EQ(outcome(session(ann), request.submissions(0)), "accepted");
  }
  EXPECT_EQ(texts(bo, waiting(session(bo))), (Texts{"1", "2"}));
}

TEST_F(Submit, OverloadPushesBackAndThenRefusesWithADelay) {
  config.limits.stream_buffer_bytes = 64 * gateway::kKiB;
  config.limits.tenant_buffer_bytes = 128 * gateway::kKiB;
  restart();
  add_tenant("quiet");
  const Phone quiet = add_phone("q", "phone", "quiet");
  const auto large = [&] { return batch_of({seal(ann, "bo", Bytes(70'000, 'x'))}); };
  std::vector<SubmitCall> calls;
  SubmitCall other = submit_call(session(quiet));
  {
    const std::scoped_lock stall(disk.stall);
    for (int i = 0; i < 3; ++i) calls.emplace_back(submit_call(session(ann))).send(large());
    const Status refused = calls[2].status();
    ASSERT_TRUE(failed_with(refused, reason::kOverloaded));
    EXPECT_GT(refused.error().retry_after, 0ms);
    EXPECT_FALSE(calls[0].is_reading());
    EXPECT_EQ(calls[0].unread_bytes(), 0U) << "it answered before the sync";
    other.send(batch_of({seal(quiet, "q", "unaffected")}));
  }
  EXPECT_EQ(outcome(other.receive().results(0)), "accepted");
  EXPECT_EQ(outcome(calls[0].receive().results(0)), "accepted");
  EXPECT_EQ(outcome(calls[1].receive().results(0)), "accepted");
  calls[0].send(large());
  EXPECT_EQ(outcome(calls[0].receive().results(0)), "accepted");
}

TEST_F(Submit, AnEmptyRequestIsAnsweredInItsTurn) {
  SubmitCall call = submit_call(session(ann));
  {
    // The last two wait for the first one's sync, and so share a commit.
    const std::scoped_lock stalled(disk.stall);
    call.send(batch_of({seal(ann, "bo", "1")}));
    call.send(batch_of({seal(ann, "bo", "2")}));
    call.send({});
    std::this_thread::sleep_for(200ms);
  }
  for (const int results : {1, 1, 0}) EXPECT_EQ(call.receive().results_size(), results);
}

TEST_F(Submit, PartsThatARequestReplacesOnTheWireCountAgainstItsTenant) {
  config.limits.tenant_buffer_bytes = 64 * gateway::kKiB;
  restart();
  v1::Submission draft;
  draft.mutable_draft();
  v1::Submission envelope;
  envelope.mutable_envelope();
  // Four bytes that make two objects, of which the parser keeps only the last in use.
  Bytes parts;
  for (int i = 0; i < 1000; ++i) parts += draft.SerializeAsString() + envelope.SerializeAsString();
  const v1::SubmitRequest plain = batch_of({seal(ann, "bo", "hello")});
  v1::SubmitRequest padded;
  padded.GetReflection()->MutableUnknownFields(&padded)->AddLengthDelimited(
      v1::SubmitRequest::kSubmissionsFieldNumber, parts + plain.submissions(0).SerializeAsString());

  SubmitCall call = submit_call(session(ann));
  {
    const std::scoped_lock stall(disk.stall);
    call.send(padded);
    SubmitCall next = submit_call(session(ann));
    next.send(plain);
    EXPECT_TRUE(failed_with(next.status(), reason::kOverloaded));
  }
  EXPECT_EQ(outcome(call.receive().results(0)), "accepted");
}

TEST_F(Submit, CancelledCallsGiveTheirRoomBack) {
  config.limits.tenant_buffer_bytes = 64 * gateway::kKiB;
  restart();
  const v1::SubmitRequest request = batch_of({seal(ann, "bo", Bytes(70'000, 'x'))});
  for (int i = 0; i < 20; ++i) submit_call(session(ann)).send(request);
  bool got_through = false;
  for (int attempt = 0; attempt < 1000 && !got_through; ++attempt) {
    SubmitCall call = submit_call(session(ann));
    call.send({});
    try {
      got_through = call.receive().results().empty();
    } catch (const std::runtime_error&) {
      std::this_thread::sleep_for(10ms);
    }
  }
  EXPECT_TRUE(got_through);
}

TEST_F(Submit, DrainingAnswersWhatWasTakenAndRefusesTheRest) {
  SubmitCall call = submit_call(session(ann));
  SubscribeCall reader = subscribe(session(bo));
  {
    const std::scoped_lock stall(disk.stall);
    call.send(batch_of({seal(ann, "bo", "last")}));
    core->drain();
  }
  EXPECT_EQ(outcome(call.receive().results(0)), "accepted");
  EXPECT_TRUE(failed_with(call.status(), reason::kShuttingDown));
  EXPECT_TRUE(failed_with(reader.status(), reason::kShuttingDown));
  EXPECT_TRUE(failed_with(submit_call(session(ann)).status(), reason::kShuttingDown));
}

TEST_F(Submit, ATokenSendsOnlyForItsOwnTenantAndUsers) {
  add_tenant("rival");
  Phone twin = add_phone("ann", "phone", "rival");
  add_phone("bo", "phone", "rival");
  const v1::Submission ours = seal(ann, "bo", "x");
  EXPECT_EQ(outcome(backend({}, "rival"), ours), "NOT_ALLOWED");
  EXPECT_EQ(outcome(session(twin), ours), "NOT_ALLOWED");
  twin.tenant = "acme";
  EXPECT_EQ(outcome(backend(), seal(twin, "bo", "x")), "BAD_SIGNATURE");
  EXPECT_EQ(outcome(backend({"bo"}), ours), "NOT_ALLOWED");
  EXPECT_EQ(outcome(backend({"ann"}), ours), "accepted");
  EXPECT_TRUE(waiting(backend({}, "rival")).empty());
}

TEST_F(Submit, TheGatewaySealsDraftsForHeldKeysAndKnowsTheirRetries) {
  const v1::Address bot = add_held_device("bot");
  EXPECT_EQ(outcome(session(ann), draft(bot, "bo", "hi")), "NOT_ALLOWED");
  EXPECT_EQ(outcome(backend({"ann"}), draft(bot, "bo", "hi")), "NOT_ALLOWED");
  EXPECT_EQ(outcome(backend(), draft(bot, "nobody", "hi")), "UNKNOWN_USER");
  EXPECT_EQ(outcome(backend({"bot"}), draft(bot, "bo", "hi")), "accepted");
  restart();
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"hi"});
  revoke(bo.address);
  clock_offset = 1h;
  EXPECT_EQ(outcome(backend(), draft(bot, "bo", "hi")), "duplicate");
  EXPECT_EQ(outcome(backend(), draft(bot, "bo", "ho")), "ID_REUSED");
  EXPECT_EQ(outcome(backend(), draft(bot, "ann", "hi")), "ID_REUSED");
}

TEST_F(Submit, MailFlowsWhileTheDirectoryKeepsChanging) {
  std::jthread importer([&](const std::stop_token& stop) {
    for (int i = 0; i < 2000 && !stop.stop_requested(); ++i) add_phone("user" + std::to_string(i));
  });
  for (int i = 0; i < 20; ++i) send(ann, "bo", "x");
  EXPECT_EQ(faults("commit_failed"), 0U);
}

}  // namespace
}  // namespace smgate::test
