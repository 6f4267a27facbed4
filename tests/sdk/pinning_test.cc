#include "tests/sdk/fixture.h"
#include "tests/sdk/stand_in.h"

namespace smgate::test {
namespace {

using Changes = std::vector<std::string>;

TEST(SdkPinning, ANewDeviceOfTheAddresseeStopsSendingUntilItIsAccepted) {
  Acme acme;
  must(acme.alice.send({"bob", "before"}));
  sdk::Device tablet = acme.enrol({"bob", "tablet"});

  const Result<sdk::Sent> stopped = acme.alice.send({"bob", "stopped"});
  ASSERT_TRUE(failed_with(stopped, sdk::kPeerChanged));
  EXPECT_NE(stopped.error().message.find("tablet is new"), std::string::npos);
  sdk::Device restarted = acme.reload(acme.alice);
  EXPECT_TRUE(failed_with(restarted.send({"bob", "stopped"}), sdk::kPeerChanged));
  EXPECT_TRUE(
      failed_with(restarted.send({.to = "bob", .direct_to_device = "tablet"}), sdk::kPeerChanged));

  accept(restarted, "bob");
  must(acme.alice.send({"bob", "after"}));
  EXPECT_EQ(collect(acme.bob).bodies(), (Bodies{"before", "after"}));
  EXPECT_EQ(collect(tablet).bodies(), Bodies{"after"});
}

TEST(SdkPinning, ADeviceSlippedInAmongOnesOwnStopsSending) {
  Acme acme;
  must(acme.alice.send({"bob", "before"}));
  acme.gateway.add_held_device("acme", {"alice", "spy"});
  const Result<sdk::Sent> stopped = acme.alice.send({"bob", "secret"});
  ASSERT_TRUE(failed_with(stopped, sdk::kPeerChanged));
  EXPECT_NE(stopped.error().message.find("the gateway can read it"), std::string::npos);
}

TEST(SdkPinning, MailFromANewDeviceWaitsForAcceptanceAndBlocksNothing) {
  Acme acme("[limits]\nmax_window = 4\n");
  accept(acme.bob, "alice");
  sdk::Device tablet = acme.enrol({"alice", "tablet"});
  const auto doubtful = numbered("bob", 9);
  send_all(tablet, doubtful);
  must(acme.alice.send({"bob", "from the pinned phone"}));

  const Collected got = collect(acme.bob);
  EXPECT_EQ(got.bodies(), Bodies{"from the pinned phone"});
  ASSERT_EQ(got.unreadable.size(), doubtful.size());
  EXPECT_EQ(got.unreadable[0].error.reason, "PEER_CHANGED");
  EXPECT_TRUE(got.unreadable[0].kept);

  accept(acme.bob, "alice");
  EXPECT_EQ(collect(acme.bob).bodies(), bodies_of(doubtful));
}

TEST(SdkPinning, TrustingTheDirectoryFollowsEveryChangeInOrder) {
  Acme acme;
  sdk::Device alice = acme.reload(acme.alice, {.trust_directory = true});
  must(alice.send({"bob", "before"}));
  sdk::Device tablet = acme.enrol({"bob", "tablet"});
  must(tablet.send({"alice", "my new tablet"}));
  EXPECT_EQ(collect(alice).bodies(), Bodies{"my new tablet"});

  must(acme.directory().revoke({"bob", "phone"}));
  const auto messages = numbered("bob", 200);
  send_all(alice, messages);
  EXPECT_EQ(collect(tablet).bodies(), bodies_of(messages));
}

TEST(SdkPinning, AUserIsNotPinnedBeforeEnrolling) {
  Acme acme;
  acme.gateway.invite("acme", {"carol", "phone"});
  EXPECT_TRUE(failed_with(acme.alice.send({"carol", "early"}), reason::kNoDevices));
  EXPECT_FALSE(must(acme.alice.pinned("carol")));
  acme.enrol({"carol", "phone"});
  EXPECT_TRUE(succeeded(acme.alice.send({"carol", "on time"})));
  EXPECT_TRUE(must(acme.alice.pinned("carol")));
}

TEST(SdkPinning, AnAnswerAboutAnotherUserIsRefused) {
  const StandIn liar([](const std::string&, const Bytes&) {
    v1::LookUpUsersResponse response;
    response.add_results()->mutable_user()->set_id("carol");
    return response.SerializeAsString();
  });
  v1::Credential credential;
  *credential.mutable_contact() = liar.contact();
  const sdk::Directory directory{sdk::Connection(credential)};
  EXPECT_TRUE(succeeded(directory.look_up("carol")));
  EXPECT_TRUE(failed_with(directory.look_up("bob"), sdk::kBadAnswer));
}

TEST(SdkPinning, AnArchiveThatTheGatewayListsTwiceIsRefused) {
  const StandIn liar([](const std::string&, const Bytes&) {
    v1::LookUpArchivesResponse response;
    response.add_users()->set_id("vault");
    response.add_users()->set_id("vault");
    return response.SerializeAsString();
  });
  v1::Credential credential;
  *credential.mutable_contact() = liar.contact();
  const sdk::Directory directory{sdk::Connection(credential)};
  EXPECT_TRUE(failed_with(directory.look_up_archives(), sdk::kBadAnswer));
}

TEST(SdkPinning, EveryKindOfChangeIsNoticed) {
  v1::User before;
  v1::Device& phone = *before.add_devices();
  phone.set_name("phone");
  phone.set_custody(v1::CUSTODY_DEVICE);
  phone.add_signing_keys()->set_key("signing");
  phone.add_encryption_keys()->set_key("encryption");
  const auto after = [&](const std::function<void(v1::Device&)>& change) {
    v1::User user = before;
    change(*user.mutable_devices(0));
    Changes changes = sdk::describe_changes(before, user);
    for (std::string& text : changes) text = text.substr(0, text.find(" (fingerprint"));
    return changes;
  };
  EXPECT_EQ(after([](auto&) {}), Changes{});
  EXPECT_EQ(after([](auto& d) { d.set_revoked(true); }), Changes{"phone is revoked"});
  EXPECT_EQ(after([](auto& d) { d.set_custody(v1::CUSTODY_GATEWAY); }),
            Changes{"phone has changed custody"});
  EXPECT_EQ(after([](auto& d) { d.set_archive(true); }), Changes{"phone is now an archive"});
  EXPECT_EQ(after([](auto& d) { d.add_signing_keys(); }), Changes{"phone has other keys"});
  EXPECT_EQ(after([](auto& d) { d.mutable_encryption_keys(0)->set_key("x"); }),
            Changes{"phone has other keys"});
  const auto revoke_and_alter = [](v1::Device& d) {
    d.set_revoked(true);
    d.set_custody(v1::CUSTODY_GATEWAY);
    d.mutable_encryption_keys(0)->set_key("x");
  };
  EXPECT_EQ(after(revoke_and_alter),
            (Changes{"phone is revoked", "phone has changed custody", "phone has other keys"}));
  EXPECT_EQ(after([](auto& d) { d.set_name("car"); }), (Changes{"car is new", "phone is gone"}));
}

}  // namespace
}  // namespace smgate::test
