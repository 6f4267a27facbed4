#include "envelope/errors.h"
#include "tests/sdk/fixture.h"
#include "tests/sdk/stand_in.h"

namespace smgate::test {
namespace {

using namespace std::literals;

TEST(SdkSend, AMessageArrivesWholeAndItsReceiptComesBack) {
  Acme acme;
  const sdk::Sent sent = must(acme.alice.send({.to = "bob",
                                               .body = "你好\0\xff"s,
                                               .want_receipt = true,
                                               .metadata = "chat",
                                               .lifetime = 1h}));

  const Collected got = collect(acme.bob);
  ASSERT_EQ(got.bodies(), Bodies{"你好\0\xff"s});
  const sdk::Message& message = got.messages[0];
  EXPECT_EQ(to_string(message.from), "alice/phone");
  EXPECT_EQ(message.id, sent.id);
  EXPECT_EQ(message.metadata, "chat");
  EXPECT_EQ(message.expires_at - message.sent_at, 1h);
  EXPECT_FALSE(message.direct);

  const Collected answers = collect(acme.alice);
  ASSERT_EQ(answers.receipts.size(), 1);
  EXPECT_EQ(answers.receipts[0].id, sent.id);
  EXPECT_EQ(to_string(answers.receipts[0].from), "bob/phone");
  EXPECT_TRUE(peek(acme.alice).empty());
  EXPECT_TRUE(peek(acme.bob).empty());
}

TEST(SdkSend, EveryDeviceOfBothUsersGetsItButOnlyTheAddresseesAnswer) {
  Acme acme;
  sdk::Device alice_desk = acme.enrol({"alice", "desk"});
  sdk::Device bob_desk = acme.enrol({"bob", "desk"});
  acme.enrol({"bob", "lost"});
  must(acme.directory().revoke({"bob", "lost"}));
  must(acme.alice.send({.to = "bob", .body = "asked", .want_receipt = true}));
  must(acme.alice.send({"bob", "unasked"}));

  for (sdk::Device* device : {&alice_desk, &acme.bob, &bob_desk}) {
    EXPECT_EQ(collect(*device).bodies(), (Bodies{"asked", "unasked"}));
  }
  const Collected answers = collect(acme.alice);
  EXPECT_TRUE(answers.messages.empty());
  ASSERT_EQ(answers.receipts.size(), 2);
  EXPECT_EQ(to_string(answers.receipts[0].from), "bob/phone");
  EXPECT_EQ(to_string(answers.receipts[1].from), "bob/desk");
}

TEST(SdkSend, ANoteToOneselfReachesAllOnesDevices) {
  Acme acme;
  sdk::Device desk = acme.enrol({"alice", "desk"});
  must(acme.alice.send({"alice", "buy milk"}));
  EXPECT_EQ(collect(acme.alice).bodies(), Bodies{"buy milk"});
  EXPECT_EQ(collect(desk).bodies(), Bodies{"buy milk"});
}

TEST(SdkSend, ADirectMessageReachesOneDeviceAlone) {
  Acme acme;
  sdk::Device desk = acme.enrol({"bob", "desk"});
  must(acme.alice.send(
      {.to = "bob", .body = "psst", .want_receipt = true, .direct_to_device = "desk"}));
  EXPECT_TRUE(peek(acme.bob).empty());
  const Collected got = collect(desk);
  ASSERT_EQ(got.bodies(), Bodies{"psst"});
  EXPECT_TRUE(got.messages[0].direct);
  EXPECT_EQ(collect(acme.alice).receipts.size(), 1);
  EXPECT_TRUE(failed_with(acme.alice.send({.to = "bob", .direct_to_device = "car"}),
                          reason::kUnknownDevice));
}

TEST(SdkSend, ManyBatchesKeepTheirOrder) {
  Acme acme;
  const auto messages = numbered("bob", 600);
  send_all(acme.alice, messages);
  EXPECT_EQ(collect(acme.bob).bodies(), bodies_of(messages));
}

TEST(SdkSend, EachBadMessageFailsAloneWithItsReason) {
  Acme acme("[limits]\nmax_body_bytes = 4096\n");
  acme.gateway.invite("acme", {"invited", "phone"});
  const size_t batch_bytes = must(acme.alice.connection().limits()).max_batch_bytes();
  const auto results = acme.alice.send(std::vector<sdk::Outgoing>{
      {"bob", ""},
      {"nobody", "x"},
      {"invited", "x"},
      {"\xff", "x"},
      {"bob", Bytes(4097, 'x')},
      {"bob", Bytes(batch_bytes, 'x')},
      {.to = "bob", .metadata = Bytes(1025, 'x')},
      {"bob", Bytes(4096, 'x')},
  });
  EXPECT_TRUE(failed_with(results[1], reason::kUnknownUser));
  EXPECT_TRUE(failed_with(results[2], reason::kNoDevices));
  EXPECT_TRUE(failed_with(results[3], reason::kBadName));
  for (const size_t i : {4, 5, 6}) EXPECT_TRUE(failed_with(results[i], reason::kTooLarge)) << i;
  EXPECT_EQ(collect(acme.bob).bodies(), (Bodies{"", Bytes(4096, 'x')}));
}

TEST(SdkSend, AnApplicationsIdIsAcceptedOnce) {
  Acme acme;
  const sdk::Sent sent = must(acme.alice.send({.to = "bob", .body = "first", .id = 2041}));
  EXPECT_EQ(sent.id, must(sdk::make_message_id("2041")));
  EXPECT_NE(sent.id, must(sdk::make_message_id(2042)));
  EXPECT_TRUE(failed_with(acme.alice.send({.to = "bob", .body = "second", .id = "2041"}),
                          reason::kIdReused));

  const v1::Envelope envelope = seal(acme.alice, {"bob", "third"});
  EXPECT_FALSE(must(submit(acme.alice.connection(), envelope)).duplicate());
  EXPECT_TRUE(must(submit(acme.alice.connection(), envelope)).duplicate());
  EXPECT_EQ(collect(acme.bob).bodies(), (Bodies{"first", "third"}));
}

TEST(SdkSend, ALimitOnTheRateDelaysMessagesAndLosesNone) {
  Acme acme("[limits]\nmessages_per_second = 400\nmax_batch_items = 16\n");
  const auto messages = numbered("bob", 700);
  send_all(acme.alice, messages);
  EXPECT_EQ(collect(acme.bob).bodies(), bodies_of(messages));
}

/// An Outbox of numbered drafts, two to a batch, and a server whose verdicts the test chooses.
class ScriptedSubmit {
 public:
  /// An error with SHUTTING_DOWN ends the stream; any other is that item's result.
  using Verdict = std::function<Status(const Bytes& draft, int times_seen)>;

  explicit ScriptedSubmit(Verdict verdict)
      : verdict_(std::move(verdict)), server_(std::bind_front(&ScriptedSubmit::answer, this)) {}

  std::vector<Result<v1::Acceptance>> submit(int count, sdk::ConnectionOptions options = {}) {
    v1::Credential credential;
    *credential.mutable_contact() = server_.contact();
    credential.set_token("a-token");
    std::vector<Result<v1::Acceptance>> results(count, sdk::kBadAnswer("No completion ran."));
    sdk::Outbox outbox(sdk::Connection(credential, std::move(options)));
    for (int i = 0; i < count; ++i) {
      v1::Submission submission;
      submission.mutable_draft()->set_plaintext(std::to_string(i));
      outbox.add(submission,
                 [&results, i](Result<v1::Acceptance> result) { results[i] = std::move(result); });
    }
    outbox.flush();
    return results;
  }

  const Bodies& seen() const { return seen_; }

 private:
  Result<Bytes> answer(const std::string& method, const Bytes& bytes) {
    if (method == "RelayService/GetLimits") {
      v1::GetLimitsResponse response;
      response.mutable_limits()->set_max_batch_items(2);
      response.mutable_limits()->set_max_batch_bytes(1000);
      return response.SerializeAsString();
    }
    v1::SubmitRequest request;
    request.ParseFromString(bytes);
    v1::SubmitResponse response;
    for (const v1::Submission& submission : request.submissions()) {
      const Bytes& draft = seen_.emplace_back(submission.draft().plaintext());
      const Status verdict = verdict_(draft, static_cast<int>(std::ranges::count(seen_, draft)));
      if (verdict) {
        response.add_results()->mutable_accepted();
      } else if (verdict.error().is(reason::kShuttingDown)) {
        return verdict.error();
      } else {
        *response.add_results()->mutable_error() = envelope::to_proto(verdict.error());
      }
    }
    return response.SerializeAsString();
  }

  Verdict verdict_;
  Bodies seen_;
  StandIn server_;
};

TEST(SdkOutbox, ResendsWhatABrokenStreamLeftUnansweredInOrder) {
  ScriptedSubmit script([](const Bytes& draft, int times) {
    return draft == "3" && times == 1 ? reason::kShuttingDown("Bye.") : Status();
  });
  for (const auto& result : script.submit(6)) EXPECT_TRUE(succeeded(result));
  EXPECT_EQ(script.seen(), (Bodies{"0", "1", "2", "3", "2", "3", "4", "5"}));
}

TEST(SdkOutbox, RetriesOverloadedItemsAfterTheDelayThatWasAskedAndNoOthers) {
  ScriptedSubmit script([](const Bytes& draft, int times) -> Status {
    if (draft == "2") return reason::kMailboxFull("Full.");
    return draft != "0" && times == 1 ? reason::kOverloaded("Later.", 200ms) : Status();
  });
  const auto start = std::chrono::steady_clock::now();
  const auto results = script.submit(4);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 200ms);
  for (const size_t i : {0, 1, 3}) EXPECT_TRUE(succeeded(results[i]));
  EXPECT_TRUE(failed_with(results[2], reason::kMailboxFull));
  EXPECT_EQ(script.seen(), (Bodies{"0", "1", "2", "3", "1", "3"}));
}

TEST(SdkOutbox, DoesNotRunOutOfPatienceWhileEachAttemptGetsSomethingThrough) {
  ScriptedSubmit script([next = 0, open = true](const Bytes& draft, int) mutable -> Status {
    if (draft == std::to_string(next) && std::exchange(open, false)) {
      ++next;
      return {};
    }
    open |= draft == "3";
    return reason::kRateLimited("Later.", 5ms);
  });
  for (const auto& result : script.submit(4, {.patience = 0s})) EXPECT_TRUE(succeeded(result));
}

TEST(SdkOutbox, SendsNothingMoreOnceItHasGivenUp) {
  int refusals = 2;
  ScriptedSubmit script(
      [&](const Bytes&, int) { return refusals-- > 0 ? reason::kShuttingDown("Bye.") : Status(); });
  for (const auto& result : script.submit(700, {.patience = 0s})) ASSERT_FALSE(result.ok());
  EXPECT_EQ(script.seen(), (Bodies{"0", "0"}));
}

TEST(SdkOutbox, BacksOffAndThenSaysThatTheOutcomeIsUnknown) {
  ScriptedSubmit script([](const Bytes&, int) { return reason::kShuttingDown("Bye."); });
  EXPECT_TRUE(failed_with(script.submit(1, {.patience = 300ms})[0], reason::kOutcomeUnknown));
  EXPECT_GE(script.seen().size(), 2);
  EXPECT_LE(script.seen().size(), 8);
}

}  // namespace
}  // namespace smgate::test
