#include <thread>

#include "sdk/cpp/credential.h"
#include "sdk/cpp/internal/device_file.h"
#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

TEST(SdkRotation, WaitingMailStillOpensAndPeersFollowUnasked) {
  Acme acme;
  must(acme.alice.send({"bob", "to key 1"}));
  must(acme.bob.send({"alice", "by key 1"}));
  must(acme.bob.send({"bob", "note 1"}));
  must(acme.bob.rotate_keys());
  must(acme.alice.send({"bob", "to key 2"}));
  must(acme.bob.rotate_keys());
  must(acme.bob.rotate_keys());
  must(acme.bob.send({"alice", "by key 4"}));
  must(acme.bob.send({"bob", "note 4"}));

  EXPECT_EQ(collect(acme.alice).bodies(), (Bodies{"by key 1", "by key 4"}));
  sdk::Device restarted = acme.reload(acme.bob);
  EXPECT_EQ(restarted.identity().key_version, 4);
  EXPECT_EQ(collect(restarted).bodies(), (Bodies{"to key 1", "note 1", "to key 2", "note 4"}));
}

TEST(SdkRotation, OtherProcessesOnTheFolderCatchUpWhenTheySendReceiveOrLogIn) {
  Acme acme;
  sdk::Device reader = acme.reload(acme.bob);
  const sdk::Device idle = acme.reload(acme.bob);
  must(reader.connection().token());
  must(acme.reload(acme.bob).rotate_keys());

  must(acme.bob.send({"alice", "signed again"}));
  EXPECT_EQ(collect(acme.alice).bodies(), Bodies{"signed again"});
  must(acme.alice.send({"bob", "to key 2"}));
  EXPECT_EQ(collect(reader).bodies(), Bodies{"to key 2"});
  EXPECT_TRUE(succeeded(idle.connection().token()));
}

TEST(SdkRotation, OneThatNeverReachedTheGatewayIsFinishedWithTheSameKeys) {
  Acme acme;
  const v1::RotateKeysRequest unsent = must(acme.bob.prepare_rotation());
  sdk::Device restarted = acme.reload(acme.bob);
  must(restarted.send({"alice", "still by key 1"}));
  EXPECT_TRUE(failed_with(restarted.finish_rotation(must(acme.directory().look_up("bob"))),
                          reason::kWrongKeyVersion));
  must(restarted.rotate_keys());
  EXPECT_EQ(restarted.identity().signing.public_key.copy(), unsent.signing_key());
}

TEST(SdkRotation, OneWhoseAnswerWasLostIsFinishedByWhateverComesNext) {
  Acme acme;
  const auto lose_the_answer = [&] {
    must(acme.directory().rotate_keys(must(acme.bob.prepare_rotation())));
  };
  lose_the_answer();
  must(acme.alice.send({"bob", "to key 2"}));
  EXPECT_EQ(collect(acme.bob).bodies(), Bodies{"to key 2"});
  must(acme.bob.send({"alice", "by key 2"}));

  lose_the_answer();
  must(acme.reload(acme.bob).send({"alice", "by key 3"}));

  lose_the_answer();
  must(acme.reload(acme.bob).rotate_keys());
  EXPECT_EQ(acme.reload(acme.bob).identity().key_version, 4);
  EXPECT_EQ(collect(acme.alice).bodies(), (Bodies{"by key 2", "by key 3"}));
}

TEST(SdkRotation, KeysThatThePinnedOneDidNotEndorseAreAChange) {
  Acme acme;
  accept(acme.alice, "bob");
  must(acme.bob.rotate_keys());
  must(acme.bob.finish_rotation(
      must(acme.directory().rotate_keys(must(acme.bob.prepare_rotation())))));
  const v1::User genuine = must(acme.directory().look_up("bob"));
  const Bytes other = acme.alice.identity().encryption.public_key.copy();

  const std::vector<std::function<void(v1::Device&)>> lies{
      [&](auto& phone) { phone.mutable_encryption_keys(2)->set_key(other); },
      [&](auto& phone) { phone.mutable_signing_keys(2)->set_key(other); },
      [&](auto& phone) { phone.mutable_encryption_keys(0)->set_key(other); },
      [](auto& phone) { phone.mutable_signing_keys(1)->clear_endorsement(); }};
  for (const auto& lie : lies) {
    v1::User listed = genuine;
    lie(*listed.mutable_devices(0));
    EXPECT_TRUE(failed_with(acme.alice.learn(listed), sdk::kPeerChanged));
    EXPECT_EQ(must(acme.alice.pinned("bob"))->devices(0).signing_keys_size(), 1);
  }
  const v1::User first = *must(acme.alice.pinned("bob"));
  EXPECT_TRUE(succeeded(acme.alice.learn(genuine)));
  EXPECT_TRUE(failed_with(acme.alice.learn(first), sdk::kPeerChanged)) << "a step back";
}

TEST(SdkRotation, TheFingerprintCoversEveryKeyThatTheDeviceHasHad) {
  Acme acme;
  for (int rotation = 0; rotation < 2; ++rotation) must(acme.reload(acme.bob).rotate_keys());
  v1::Device phone = must(acme.directory().look_up("bob")).devices(0);
  const std::string own = must(acme.bob.fingerprint());
  EXPECT_EQ(must(sdk::fingerprint(phone)), own);
  phone.mutable_signing_keys(0)->set_key(acme.alice.identity().signing.public_key.copy());
  EXPECT_NE(must(sdk::fingerprint(phone)), own);
}

TEST(SdkRotation, TheFingerprintIsTheStartOfTheHashOfTheKeysInPairs) {
  v1::Device device;
  for (int version = 1; version <= 8; ++version) {
    device.add_signing_keys()->set_key("abc");
    device.add_encryption_keys()->set_key("dabcd");
  }
  // GB/T 32905, example 2: "abcd" sixteen times.
  EXPECT_EQ(must(sdk::fingerprint(device)), "debe-9ff9-2275-b8a1-3860-4889");
}

TEST(SdkRotation, ThatOfADevicePinnedAsRevokedIsNotFollowed) {
  Acme acme;
  v1::User listed = must(acme.directory().look_up("bob"));
  listed.mutable_devices(0)->set_revoked(true);
  must(acme.alice.pin(listed));
  must(acme.bob.rotate_keys());
  listed = must(acme.directory().look_up("bob"));
  listed.mutable_devices(0)->set_revoked(true);
  EXPECT_TRUE(failed_with(acme.alice.learn(listed), sdk::kPeerChanged));
  EXPECT_EQ(must(acme.alice.pinned("bob"))->devices(0).signing_keys_size(), 1);
}

TEST(SdkRotation, ARepeatedEnrolmentWaitsForOneThatIsBeingWritten) {
  const Acme acme;
  const ScratchDir scratch;
  const std::filesystem::path folder = scratch.path() / "carol";
  const std::string invitation = sdk::to_text(acme.gateway.invite("acme", {"carol", "phone"}));
  sdk::Device carol = must(sdk::Device::enrol(folder, invitation));
  const Bytes before = must(read_file(folder / "device"));

  std::jthread enrolling;
  {
    const auto lock = must(sdk::internal::DeviceFile::lock(folder));
    enrolling =
        std::jthread([&] { EXPECT_TRUE(succeeded(sdk::Device::enrol(folder, invitation))); });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    EXPECT_TRUE(must(read_file(folder / "device")) == before);
  }
  enrolling.join();
  EXPECT_TRUE(succeeded(carol.rotate_keys()));
}

TEST(SdkRotation, AnEndorsedKeyIsFollowedWhileAnotherChangeWaits) {
  Acme acme;
  accept(acme.alice, "bob");
  acme.enrol({"bob", "tablet"});
  must(acme.bob.rotate_keys());
  must(acme.bob.send({"alice", "by key 2"}));
  EXPECT_EQ(collect(acme.alice).bodies(), Bodies{"by key 2"});
  EXPECT_TRUE(failed_with(acme.alice.send({"bob", "stopped"}), sdk::kPeerChanged));
}

TEST(SdkRotation, HeldKeysAreRotatedByTheGatewayAndFollowedToo) {
  Acme acme;
  const sdk::Address bot{"bot", "main"};
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  must(backend.directory().add_held_device(bot));
  must(acme.alice.send({"bot", "to key 1"}));
  EXPECT_EQ(must(backend.directory().rotate_held_keys(bot)).devices(0).signing_keys_size(), 2);
  must(acme.alice.send({"bot", "to key 2"}));
  Collected got;
  must(backend.receive({bot}, got.handlers(), {.caught_up = true}));
  EXPECT_EQ(got.bodies(), (Bodies{"to key 1", "to key 2"}));
  EXPECT_TRUE(
      failed_with(backend.directory().rotate_held_keys({"bob", "phone"}), reason::kWrongCustody));
}

}  // namespace
}  // namespace smgate::test
