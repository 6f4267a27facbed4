// Messages with more readers than one user's devices: groups and archives.

#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

sdk::Outgoing to_team(Bytes body) {
  return {.body = std::move(body), .want_receipt = true, .group = "team"};
}

void accept_archives(sdk::Device& device) {
  must(device.pin_archives(must(sdk::Directory(device.connection()).look_up_archives())));
}

TEST(SdkGroups, EveryMembersDevicesGetItAndOnlyTheOthersAnswer) {
  Acme acme;
  sdk::Device desk = acme.enrol({"alice", "desk"});
  sdk::Device carol = acme.enrol({"carol", "phone"});
  acme.gateway.invite("acme", {"zoe", "phone"});
  must(acme.directory().put_group("team", {"alice", "bob", "carol", "zoe"}));
  must(acme.alice.send(to_team("hello")));

  for (sdk::Device* device : {&acme.bob, &carol, &desk}) {
    const Collected got = collect(*device);
    ASSERT_EQ(got.bodies(), Bodies{"hello"});
    EXPECT_EQ(got.messages[0].group, "team");
    EXPECT_EQ(got.messages[0].to, "");
    EXPECT_EQ(got.messages[0].role, device == &desk ? v1::ROLE_SENDER_COPY : v1::ROLE_RECIPIENT);
  }
  EXPECT_EQ(collect(acme.alice).receipts.size(), 2);
}

TEST(SdkGroups, MembershipIsFollowedUnaskedButAMembersDevicesArePinned) {
  Acme acme;
  sdk::Device carol = acme.enrol({"carol", "phone"});
  const sdk::Directory directory = acme.directory();
  must(directory.put_group("team", {"alice"}));
  EXPECT_TRUE(failed_with(acme.alice.send(to_team("alone")), reason::kNoDevices));
  must(directory.change_members("team", {"bob"}, {}));
  must(acme.alice.send(to_team("with Bob")));
  must(directory.change_members("team", {"carol"}, {"bob"}));
  must(acme.alice.send(to_team("with Carol")));
  EXPECT_EQ(collect(acme.bob).bodies(), Bodies{"with Bob"});

  acme.enrol({"carol", "tablet"});
  EXPECT_TRUE(failed_with(acme.alice.send(to_team("stopped")), sdk::kPeerChanged));
  accept(acme.alice, "carol");
  must(acme.alice.send(to_team("accepted")));
  EXPECT_EQ(collect(carol).bodies(), (Bodies{"with Carol", "accepted"}));
}

TEST(SdkGroups, AnOutsiderOrAMessageWithTwoAddresseesIsRefused) {
  Acme acme;
  must(acme.directory().put_group("team", {"alice", "bob"}));
  must(acme.alice.send(to_team("inside")));
  EXPECT_TRUE(failed_with(acme.alice.send({.to = "bob", .group = "team"}), reason::kBadRequest));
  must(acme.directory().change_members("team", {}, {"alice"}));
  EXPECT_TRUE(failed_with(acme.alice.send(to_team("outside")), reason::kNotAMember));
  EXPECT_TRUE(failed_with(acme.reload(acme.alice).send(to_team("outside")), reason::kUnknownGroup));
  EXPECT_EQ(collect(acme.bob).bodies(), Bodies{"inside"});
}

TEST(SdkGroups, ABackendSendsToAGroupAndReadsFromIt) {
  Acme acme;
  const sdk::Address bot{"bot", "main"};
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  must(backend.directory().add_held_device(bot));
  must(backend.directory().put_group("team", {"alice", "bot"}));
  must(backend.send(bot, to_team("build failed")));
  EXPECT_EQ(collect(acme.alice).bodies(), Bodies{"build failed"});
  must(acme.alice.send(to_team("retry")));
  Collected got;
  must(backend.receive({bot}, got.handlers(), {.caught_up = true}));
  EXPECT_EQ(got.messages.at(0).group, "team");
}

TEST(SdkArchives, ANewArchiveStopsSendingUntilItIsAcceptedAndSoDoesItsEnd) {
  Acme acme;
  sdk::Device vault = acme.gateway.enrol("acme", {"vault", "main"}, {.archive = true});
  must(acme.alice.send({"vault", "before"}));
  must(acme.directory().set_archive({"vault", "main"}, true));

  const Result<sdk::Sent> stopped = acme.reload(acme.alice).send({"bob", "stopped"});
  ASSERT_TRUE(failed_with(stopped, sdk::kPeerChanged));
  EXPECT_NE(stopped.error().message.find("vault/main is a new archive"), std::string::npos);
  accept(acme.alice, "bob");
  EXPECT_TRUE(failed_with(acme.alice.send({"bob", "stopped"}), sdk::kPeerChanged));
  must(acme.alice.send({.to = "bob", .body = "typing", .transient = true}));
  accept_archives(acme.alice);
  EXPECT_TRUE(succeeded(acme.alice.learn(must(acme.directory().look_up("vault")))));

  // Neither the archive's new keys nor its user's other devices are a change.
  must(vault.rotate_keys());
  acme.enrol({"vault", "laptop"});
  must(acme.alice.send({"bob", "archived"}));
  EXPECT_TRUE(failed_with(acme.alice.send({.to = "bob", .direct_to_device = "phone"}),
                          reason::kArchiveRequired));

  must(acme.directory().set_archive({"vault", "main"}, false));
  EXPECT_TRUE(failed_with(acme.alice.send({"bob", "stopped"}), sdk::kPeerChanged));
  accept_archives(acme.alice);
  must(acme.alice.send({"bob", "private"}));
  EXPECT_EQ(collect(vault).bodies(), (Bodies{"before", "archived"}));
}

TEST(SdkArchives, CopiesWaitUntilTheDeviceActsAsAnArchiveAndEarnNoReceipt) {
  Acme acme;
  sdk::Device vault = acme.enrol({"vault", "main"});
  must(acme.directory().set_archive({"vault", "main"}, true));
  must(acme.directory().put_group("team", {"alice", "bob"}));
  must(acme.alice.send({.to = "bob", .body = "to Bob", .want_receipt = true}));
  must(acme.alice.send(to_team("to all")));
  must(acme.alice.send({"vault", "to the vault"}));

  const Collected unwilling = collect(vault);
  EXPECT_EQ(unwilling.bodies(), Bodies{"to the vault"});
  EXPECT_EQ(std::ranges::count(unwilling.unreadable, true, &sdk::Unreadable::kept), 2);

  sdk::Device archive = acme.reload(vault, {.archive = true});
  const Collected got = collect(archive);
  EXPECT_EQ(got.bodies(), (Bodies{"to Bob", "to all"}));
  EXPECT_EQ(std::ranges::count(got.messages, v1::ROLE_ARCHIVE, &sdk::Message::role), 2);
  EXPECT_TRUE(peek(acme.alice).empty());
}

TEST(SdkArchives, ADeviceThatTrustsTheDirectoryFollowsThem) {
  Acme acme;
  sdk::Device alice = acme.reload(acme.alice, {.trust_directory = true});
  must(alice.send({"bob", "before"}));
  sdk::Device vault = acme.gateway.enrol("acme", {"vault", "main"}, {.archive = true});
  must(acme.directory().set_archive({"vault", "main"}, true));
  must(alice.send({"bob", "after"}));
  EXPECT_EQ(collect(vault).bodies(), Bodies{"after"});
}

}  // namespace
}  // namespace smgate::test
