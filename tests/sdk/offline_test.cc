// Sealing and opening with no gateway, which also lets these tests play a dishonest one.

#include <fstream>
#include <thread>

#include "base/byte_io.h"
#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;

/// What the directory would list for a user with this one device.
v1::User listing_of(const sdk::Identity& identity) {
  v1::User user;
  user.set_id(identity.address.user);
  v1::Device& device = *user.add_devices();
  device.set_name(identity.address.device);
  device.set_custody(v1::CUSTODY_DEVICE);
  const auto set = [](v1::VersionedKey* listed, const engine::KeyPair& pair) {
    listed->set_version(1);
    listed->set_key(pair.public_key.copy());
  };
  set(device.add_signing_keys(), identity.signing);
  set(device.add_encryption_keys(), identity.encryption);
  return user;
}

v1::User archive_listing_of(const sdk::Identity& identity) {
  v1::User user = listing_of(identity);
  user.mutable_devices(0)->set_archive(true);
  return user;
}

v1::Delivery delivery_of(const v1::Envelope& envelope) {
  v1::Delivery delivery;
  delivery.mutable_position()->set_sequence(1);
  *delivery.mutable_envelope() = envelope;
  return delivery;
}

class SdkOffline : public ::testing::Test {
 protected:
  SdkOffline() {
    for (sdk::Device* device : {&alice, &bob}) introduce(*device);
  }

  sdk::Device create(const std::string& folder, const std::string& user) const {
    return must(sdk::Device::create(scratch.path() / folder,
                                    must(sdk::Identity::generate("acme", {user, "phone"}))));
  }

  void introduce(sdk::Device& device) const {
    must(device.pin(listing_of(alice.identity())));
    must(device.pin(listing_of(bob.identity())));
  }

  std::vector<v1::Ack> open(sdk::Device& device, const std::vector<v1::Delivery>& deliveries) {
    got = {};
    return must(device.open(deliveries, got.handlers()));
  }

  /// Why Bob refuses the envelope.
  std::string refusal_of(const v1::Envelope& envelope) {
    const std::vector<v1::Ack> acks = open(bob, {delivery_of(envelope)});
    if (got.unreadable.empty()) return "";
    EXPECT_EQ(acks.empty(), got.unreadable[0].kept);
    for (const v1::Ack& ack : acks) {
      EXPECT_EQ(ack.receipt(), "");
      EXPECT_TRUE(ack.cannot_open());
    }
    return got.unreadable[0].error.reason;
  }

  ScratchDir scratch;
  sdk::Device alice = create("alice", "alice");
  sdk::Device bob = create("bob", "bob");
  Collected got;
};

TEST_F(SdkOffline, AReceiptCountsOnlyWithTheValueThatOpeningGave) {
  const auto acks =
      open(bob, {delivery_of(seal(alice, {.to = "bob", .body = "hi", .want_receipt = true}))});
  ASSERT_EQ(got.bodies(), Bodies{"hi"});
  v1::Delivery genuine;
  genuine.mutable_position()->set_sequence(1);
  genuine.mutable_receipt()->set_message_id(got.messages[0].id.copy());
  *genuine.mutable_receipt()->mutable_recipient() = envelope::make_address("bob", "phone");
  genuine.mutable_receipt()->set_value(acks.at(0).receipt());
  v1::Delivery altered = genuine;
  altered.mutable_receipt()->mutable_value()->back() ^= 1;
  v1::Delivery borrowed = genuine;
  borrowed.mutable_receipt()->mutable_recipient()->set_device("desk");

  EXPECT_EQ(open(alice, {altered, genuine, borrowed}).size(), 3);
  EXPECT_EQ(got.receipts.size(), 1);
  ASSERT_EQ(got.unreadable.size(), 2);
  for (const auto& mail : got.unreadable) EXPECT_EQ(mail.error.reason, "BAD_RECEIPT");
}

TEST_F(SdkOffline, NoReceiptLeavesUnlessTheSenderAsked) {
  EXPECT_EQ(open(bob, {delivery_of(seal(alice, {"bob", "hi"}))}).at(0).receipt(), "");
}

TEST_F(SdkOffline, TamperedForgedMisdirectedAndExpiredMailIsRefused) {
  const sdk::Outgoing message{.to = "bob", .body = "hi", .id = 1, .want_receipt = true};
  v1::Envelope tampered = seal(alice, message);
  tampered.mutable_body()->front() ^= 1;
  EXPECT_EQ(refusal_of(tampered), "BAD_DIGEST");
  tampered.set_header("rubbish");
  EXPECT_EQ(refusal_of(tampered), "MALFORMED_ENVELOPE");

  sdk::Device mallory = create("mallory", "alice");
  introduce(mallory);
  EXPECT_EQ(refusal_of(seal(mallory, message)), "BAD_SIGNATURE");
  EXPECT_EQ(refusal_of(seal(alice, {"alice", "private"})), "WRONG_ADDRESSEE");

  const v1::Envelope brief = seal(alice, {.to = "bob", .want_receipt = true, .lifetime = 1ms});
  std::this_thread::sleep_for(2ms);
  EXPECT_EQ(refusal_of(brief), "EXPIRED");
  EXPECT_TRUE(got.unreadable.at(0).kept);
  v1::Header newer;
  newer.set_version(2);
  tampered.set_header(newer.SerializeAsString());
  EXPECT_EQ(refusal_of(tampered), "UNSUPPORTED_VERSION");
  EXPECT_TRUE(got.unreadable.at(0).kept);

  EXPECT_EQ(refusal_of(seal(alice, message)), "") << "a forgery must not use up the id";
  EXPECT_EQ(got.bodies(), Bodies{"hi"});
}

TEST_F(SdkOffline, AnUnpinnedUserCannotBeWrittenToAndTheirMailWaits) {
  sdk::Device carol = create("carol", "carol");
  EXPECT_TRUE(failed_with(alice.seal(numbered("carol", 1))[0], sdk::kOffline));
  introduce(carol);
  must(carol.pin(listing_of(carol.identity())));
  const v1::Delivery delivery = delivery_of(seal(carol, {"bob", "hi"}));
  EXPECT_TRUE(open(bob, {delivery}).empty());
  must(bob.pin(listing_of(carol.identity())));
  EXPECT_EQ(open(bob, {delivery}).size(), 1);
  EXPECT_EQ(got.bodies(), Bodies{"hi"});
}

TEST_F(SdkOffline, AnAmbiguousOrMalformedListingIsNeitherLearntNorPinned) {
  const std::vector<std::function<void(v1::User&, v1::Device&)>> faults{
      [](auto& user, const auto& phone) { *user.add_devices() = phone; },
      [](auto&, auto& phone) { phone.set_name("phone\nis revoked"); },
      [](auto&, auto& phone) { phone.set_revoked(true); },
      [](auto&, auto& phone) { phone.mutable_signing_keys(0)->set_version(2); },
      [](auto&, auto& phone) { phone.mutable_encryption_keys(0)->mutable_key()->pop_back(); },
      [](auto&, auto& phone) {
        *phone.add_encryption_keys() = phone.encryption_keys(0);
        phone.mutable_encryption_keys(1)->set_version(2);
      },
      [](auto&, auto& phone) {
        phone.clear_signing_keys();
        phone.clear_encryption_keys();
      }};
  const v1::User sound = archive_listing_of(create("vault", "vault").identity());
  for (const auto& spoil : faults) {
    v1::User listed = sound;
    spoil(listed, *listed.mutable_devices(0));
    EXPECT_TRUE(failed_with(alice.learn(listed), sdk::kBadAnswer));
    EXPECT_TRUE(failed_with(alice.pin(listed), sdk::kBadAnswer));
    EXPECT_TRUE(failed_with(alice.learn_archives({&listed, 1}), sdk::kBadAnswer));
    EXPECT_TRUE(failed_with(alice.pin_archives({&listed, 1}), sdk::kBadAnswer));
  }
  EXPECT_TRUE(failed_with(alice.pin_archives(std::vector{sound, sound}), sdk::kBadAnswer));
  EXPECT_FALSE(must(alice.pinned("vault")));
  EXPECT_FALSE(must(alice.pinned_archives()));
  EXPECT_TRUE(succeeded(alice.pin_archives({&sound, 1})));
}

TEST_F(SdkOffline, AnEmptyPinNeverLeadsBackToFirstUse) {
  v1::User gone;
  gone.set_id("bob");
  must(alice.pin(gone));
  must(alice.pin_archives({}));
  sdk::Device restarted = must(sdk::Device::load(scratch.path() / "alice"));
  const v1::User listed = archive_listing_of(bob.identity());
  EXPECT_TRUE(failed_with(restarted.learn(listed), sdk::kPeerChanged));
  EXPECT_TRUE(failed_with(restarted.learn_archives({&listed, 1}), sdk::kPeerChanged));
}

TEST_F(SdkOffline, AnArchiveWhoseRevocationWasAcceptedGetsNoMoreCopies) {
  const sdk::Identity vault = create("vault", "vault").identity();
  const v1::User archive = archive_listing_of(vault);
  must(alice.pin_archives({&archive, 1}));
  must(alice.pin(archive));
  EXPECT_EQ(seal(alice, {"bob", "archived"}).capsules_size(), 2);

  v1::User revoked = listing_of(vault);
  revoked.mutable_devices(0)->set_revoked(true);
  must(must(sdk::Device::load(scratch.path() / "alice")).pin(revoked));
  EXPECT_EQ(seal(alice, {"bob", "private"}).capsules_size(), 1);
  EXPECT_TRUE(succeeded(alice.learn_archives({})));
  EXPECT_TRUE(failed_with(alice.learn_archives({&archive, 1}), sdk::kPeerChanged));
}

TEST_F(SdkOffline, AnUnknownKeyVersionFailsLikeAnyWrongKeyAndOnlyAfterThePublicChecks) {
  v1::User listed = listing_of(bob.identity());
  v1::Device& phone = *listed.mutable_devices(0);
  for (auto* keys : {phone.mutable_signing_keys(), phone.mutable_encryption_keys()}) {
    v1::VersionedKey second = keys->Get(0);
    second.set_version(2);
    keys->Add(std::move(second));
  }
  must(alice.pin(listed));
  v1::Envelope envelope = seal(alice, {"bob", "to key 2"});
  ASSERT_EQ(refusal_of(envelope), "CANNOT_OPEN");
  const std::string words = got.unreadable[0].error.message;
  envelope.mutable_body()->front() ^= 1;
  EXPECT_EQ(refusal_of(envelope), "BAD_DIGEST");

  must(alice.pin(listing_of(create("other", "bob").identity())));
  ASSERT_EQ(refusal_of(seal(alice, {"bob", "to another key 1"})), "CANNOT_OPEN");
  EXPECT_EQ(got.unreadable[0].error.message, words);
}

TEST_F(SdkOffline, AMessageThatIsSealedAgainIsRememberedUntilItsLatestExpiry) {
  const auto lasting = [&](std::chrono::hours lifetime) {
    return delivery_of(seal(alice, {.to = "bob", .body = "once", .id = 1, .lifetime = lifetime}));
  };
  const v1::Delivery longest = lasting(3h);
  open(bob, {lasting(1h), longest, lasting(2h)});
  EXPECT_EQ(got.bodies(), Bodies{"once"});
  const Bytes seen = must(read_file(scratch.path() / "bob" / "seen"));
  const Bytes last_expiry = seen.substr(seen.size() - sizeof(uint64_t));
  EXPECT_EQ(static_cast<int64_t>(ByteReader(last_expiry).u64()),
            must(envelope::parse_header(longest.envelope().header())).expires_at_ms());
}

TEST_F(SdkOffline, AReplayIsDroppedWithinABatchAndAfterATornWrite) {
  const v1::Delivery first = delivery_of(seal(alice, {"bob", "first"}));
  const v1::Delivery second = delivery_of(seal(alice, {"bob", "second"}));
  EXPECT_EQ(open(bob, {first, first}).size(), 2);
  EXPECT_EQ(got.bodies(), Bodies{"first"});

  std::ofstream(scratch.path() / "bob" / "seen", std::ios::app) << "torn";
  sdk::Device restarted = must(sdk::Device::load(scratch.path() / "bob"));
  open(restarted, {first, second});
  EXPECT_EQ(got.bodies(), Bodies{"second"});
  open(bob, {first, second});
  EXPECT_EQ(got.bodies(), Bodies{});
}

TEST_F(SdkOffline, ATransientMessageComesOnceAndLeavesNoTrace) {
  v1::Delivery typing =
      delivery_of(seal(alice, {.to = "bob", .body = "typing", .transient = true}));
  typing.clear_position();
  EXPECT_TRUE(open(bob, {typing, typing}).empty());
  ASSERT_EQ(got.bodies(), Bodies{"typing"});
  EXPECT_EQ(got.messages[0].expires_at - got.messages[0].sent_at, 1min);
  EXPECT_TRUE(fs::is_empty(scratch.path() / "bob" / "seen"));
}

TEST_F(SdkOffline, OnlyADeviceThatOptsInReadsAsAnArchiveAndThenEvenWhatHasExpired) {
  sdk::Device vault = create("vault", "vault");
  introduce(vault);
  const v1::User listed = archive_listing_of(vault.identity());
  must(alice.learn_archives({&listed, 1}));
  const v1::Delivery copy =
      delivery_of(seal(alice, {.to = "bob", .body = "old", .want_receipt = true, .lifetime = 1ms}));
  std::this_thread::sleep_for(2ms);
  open(vault, {copy});
  EXPECT_EQ(got.unreadable.at(0).error.reason, "WRONG_ADDRESSEE");

  for (const Bodies& expected : {Bodies{"old"}, Bodies{}}) {
    sdk::Device archive = must(sdk::Device::load(scratch.path() / "vault", {.archive = true}));
    EXPECT_EQ(open(archive, {copy}).at(0).receipt(), "");
    EXPECT_EQ(got.bodies(), expected);
  }
}

TEST_F(SdkOffline, AGroupIsSealedForOnceItsMembersAreKnown) {
  const sdk::Outgoing message{.body = "all hands", .group = "team"};
  EXPECT_TRUE(failed_with(alice.seal({&message, 1})[0], sdk::kOffline));
  v1::Group team;
  team.set_id("team");
  v1::User unenrolled;
  unenrolled.set_id("zoe");
  for (const char* member : {"alice", "bob", "zoe"}) team.add_members(member);
  alice.learn(team);
  must(alice.learn(unenrolled));
  open(bob, {delivery_of(seal(alice, message))});
  EXPECT_EQ(got.bodies(), Bodies{"all hands"});
}

TEST_F(SdkOffline, AnOldIdWithNewContentIsNoReplay) {
  const auto report = [&](const Bytes& body) {
    return delivery_of(seal(alice, {"bob", body, "report"}));
  };
  open(bob, {report("Monday"), report("Monday"), report("Friday")});
  EXPECT_EQ(got.bodies(), (Bodies{"Monday", "Friday"}));
}

TEST_F(SdkOffline, ExpiredIdsAreForgottenAndLiveOnesKept) {
  const auto deliver = [&](sdk::Device& device, const sdk::Outgoing& message) {
    const v1::Delivery delivery = delivery_of(seal(alice, message));
    open(device, {delivery});
    return delivery;
  };
  const v1::Delivery lasting = deliver(bob, {"bob", "lasting"});
  const fs::path seen = scratch.path() / "bob" / "seen";
  const size_t record_size = fs::file_size(seen);
  // Records of zeros expired in 1970.
  fs::resize_file(seen, 100 * record_size);

  sdk::Device restarted = must(sdk::Device::load(scratch.path() / "bob"));
  const v1::Delivery later = deliver(restarted, {"bob", "later"});
  EXPECT_EQ(fs::file_size(seen), 2 * record_size);
  open(bob, {lasting, later});
  EXPECT_EQ(got.bodies(), Bodies{});
}

}  // namespace
}  // namespace smgate::test
