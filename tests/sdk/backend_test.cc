#include "base/file.h"
#include "sdk/cpp/credential.h"
#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

using namespace std::literals;

const sdk::Address kBot{"bot", "main"};

TEST(SdkBackend, SendsAndReceivesPlaintextForDevicesInGatewayCustody) {
  Acme acme;
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  const sdk::Address helpdesk{"helpdesk", "main"};
  must(backend.directory().add_held_device(kBot));
  must(backend.directory().add_held_device(helpdesk));

  const sdk::Outgoing greeting{
      .to = "alice", .body = "hello", .id = "greeting", .want_receipt = true};
  const sdk::Sent sent = must(backend.send(kBot, greeting));
  EXPECT_TRUE(must(backend.send(kBot, greeting)).duplicate);
  EXPECT_EQ(collect(acme.alice).bodies(), Bodies{"hello"});
  must(acme.alice.send({.to = "helpdesk", .body = "help", .want_receipt = true}));

  Collected got;
  must(backend.receive({kBot, helpdesk}, got.handlers(), {.caught_up = true}));
  ASSERT_EQ(got.bodies(), Bodies{"help"});
  EXPECT_EQ(got.messages[0].mailbox, helpdesk);
  ASSERT_EQ(got.receipts.size(), 1);
  EXPECT_EQ(got.receipts[0].id, sent.id);
  EXPECT_EQ(collect(acme.alice).receipts.size(), 1);
}

TEST(SdkBackend, WillNotTakeTheMailOfADeviceThatHoldsItsOwnKeys) {
  const Acme acme;
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  const sdk::Until until{.caught_up = true};
  EXPECT_TRUE(failed_with(backend.receive({{"bob", "phone"}}, {}, until), reason::kWrongCustody));
  EXPECT_TRUE(failed_with(backend.receive({{"bob", "car"}}, {}, until), reason::kUnknownDevice));
  EXPECT_TRUE(failed_with(backend.receive({}, {}, until), reason::kBadRequest));
}

TEST(SdkBackend, CarriesMailAndReceiptsForADeviceThatNeverConnects) {
  Acme acme;
  const ScratchDir scratch;
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  sdk::Device carol = must(sdk::Device::create(
      scratch.path() / "carol", must(sdk::Identity::generate("acme", {"carol", "app"}))));
  must(carol.pin(must(backend.directory().put_user(carol.identity().registration()))));
  must(carol.pin(must(backend.directory().look_up("alice"))));

  must(submit(backend.connection(), seal(carol, {"alice", "outward"})));
  EXPECT_EQ(collect(acme.alice).bodies(), Bodies{"outward"});

  must(acme.alice.send({.to = "carol", .body = "inward", .want_receipt = true}));
  sdk::Feed feed(backend.connection(), {carol.identity().address});
  const v1::SubscribeResponse response = must(feed.next(in_a_minute()));
  Collected got;
  const std::vector deliveries(response.deliveries().begin(), response.deliveries().end());
  for (const v1::Ack& ack : must(carol.open(deliveries, got.handlers()))) feed.acknowledge(ack);
  must(feed.settle());
  EXPECT_EQ(got.bodies(), Bodies{"inward"});
  EXPECT_EQ(collect(acme.alice).receipts.size(), 1);
}

TEST(SdkDirectory, SplitsBatchesAndJoinsPages) {
  const GatewayProcess gateway("[limits]\nmax_batch_items = 64\n");
  gateway.add_tenant("北辰");
  const sdk::Directory directory = gateway.admin().directory("北辰");
  std::vector<v1::UserSpec> users(250);
  for (size_t i = 0; i < users.size(); ++i) users[i].set_id(std::to_string(1000 + i));
  users[100].set_id("bad\nname");

  const auto results = directory.put_users(users);
  ASSERT_EQ(results.size(), users.size());
  EXPECT_TRUE(failed_with(results[100], reason::kBadName));
  EXPECT_EQ(must(results[249]).id(), "1249");
  EXPECT_EQ(must(directory.list_users()).size(), 249);
}

TEST(SdkOperator, TokensAreMadeSavedListedAndRevoked) {
  const Acme acme;
  const ScratchDir scratch;
  const sdk::Operator admin = acme.gateway.admin();
  const auto token =
      must(admin.create_token("acme", {.scopes = {v1::SCOPE_READ}, .users = {"bob"}}));
  const auto path = scratch.path() / "backend.json";
  must(sdk::write_credential(path, token.credential()));
  EXPECT_TRUE(failed_with(sdk::write_credential(path, {}), kFileError));

  const sdk::Directory directory = sdk::Backend(must(sdk::read_credential(path))).directory();
  EXPECT_TRUE(succeeded(directory.look_up("bob")));
  EXPECT_TRUE(failed_with(directory.list_users(), reason::kNotAllowed));
  EXPECT_EQ(must(admin.list_tokens("acme")).at(0).id(), token.info().id());

  must(admin.revoke_token("acme", token.info().id()));
  EXPECT_TRUE(must(admin.list_tokens("acme")).empty());
  EXPECT_EQ(directory.look_up("bob").error().code, Code::kUnauthenticated);
  EXPECT_TRUE(failed_with(admin.list_tokens("nobody"), reason::kUnknownTenant));
}

TEST(SdkOperator, ATenantIsUpdatedAndDeleted) {
  Acme acme;
  const sdk::Operator admin = acme.gateway.admin();
  v1::UpdateTenantRequest changes;
  changes.set_name("acme");
  changes.mutable_limits()->set_max_mailbox_depth(1);
  EXPECT_TRUE(must(admin.update_tenant(changes)).gateway_custody());
  must(acme.alice.send({"bob", "fits"}));
  EXPECT_TRUE(failed_with(acme.alice.send({"bob", "does not"}), reason::kMailboxFull));

  must(admin.delete_tenant("acme"));
  EXPECT_TRUE(must(admin.list_tenants()).empty());
  EXPECT_FALSE(acme.bob.receive({}, {.caught_up = true}).ok());
  EXPECT_TRUE(failed_with(admin.delete_tenant("acme"), reason::kUnknownTenant));
}

TEST(SdkCredential, ABadOneIsAnErrorThatDoesNotQuoteIt) {
  const ScratchDir scratch;
  const auto path = scratch.path() / "backend.json";
  must(write_private_file(path, R"({"token": hunter2})"sv, IfExists::kFail));
  const Result<v1::Credential> read = sdk::read_credential(path);
  ASSERT_TRUE(failed_with(read, sdk::kBadCredential));
  EXPECT_EQ(read.error().message.find("hunter2"), std::string::npos);

  v1::Credential credential = GatewayProcess().operator_credential();
  credential.set_token("two\nlines");
  EXPECT_TRUE(failed_with(sdk::Operator(credential).stats(), sdk::kBadCredential));
}

}  // namespace
}  // namespace smgate::test
