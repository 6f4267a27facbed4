#include "envelope/transcript.h"
#include "tests/gateway/directory/fixture.h"

namespace smgate::test {
namespace {

class Rotation : public DirectoryRig {
 protected:
  v1::RotateKeysRequest endorsed(const Phone& old, const Phone& next, uint32_t version) const {
    v1::RotateKeysRequest request;
    *request.mutable_device() = old.address;
    request.set_version(version);
    request.set_signing_key(next.signing.public_key.copy());
    request.set_encryption_key(next.encryption.public_key.copy());
    const engine::Digest transcript = envelope::rotation_transcript(
        engine, old.tenant, old.address, version, request.signing_key(), request.encryption_key());
    engine::SignJob job{&old.signing, transcript};
    engine.sign({&job, 1});
    request.set_endorsement(job.signature.copy());
    return request;
  }

  Result<v1::RotateKeysResponse> rotate(const v1::RotateKeysRequest& request) {
    return registrar().rotate_keys(operator_of(), request);
  }

  Result<v1::RotateKeysResponse> rotate_held(const v1::Address& device, uint32_t version) {
    v1::RotateKeysRequest request;
    *request.mutable_device() = device;
    request.set_version(version);
    return rotate(request);
  }
};

TEST_F(Rotation, PeersSeeTheNewKeysAndWaitingMailStillOpens) {
  send(ann, "bo", "before");
  const v1::Submission stale = seal(ann, "bo", "sealed too early");
  const auto request = endorsed(bo, make_phone("bo", "phone"), 2);
  must(registrar().rotate_keys(session(bo), request));
  restart();
  must(registrar().rotate_keys(session(bo), request));

  const v1::Device device = look_up("bo").user().devices(0);
  ASSERT_EQ(device.signing_keys_size(), 2);
  EXPECT_EQ(device.signing_keys(1).endorsement(), request.endorsement());
  EXPECT_EQ(device.encryption_keys(1).key(), request.encryption_key());
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"before"});
  EXPECT_EQ(submit(session(ann), stale).error().devices().stale_size(), 1);
  EXPECT_EQ(outcome(session(bo), seal(bo, "ann", "under the old key")), "SENDER_RETIRED");

  v1::DeviceSpec original;
  original.set_name("phone");
  original.set_signing_key(bo.signing.public_key.copy());
  original.set_encryption_key(bo.encryption.public_key.copy());
  EXPECT_EQ(put_device("acme", "bo", original).user().devices(0).signing_keys_size(), 2);
}

TEST_F(Rotation, NeedsTheCurrentKeysEndorsementOfExactlyTheseKeys) {
  const Phone next = make_phone("bo", "phone");
  const Phone thief = make_phone("bo", "phone");
  EXPECT_TRUE(failed_with(rotate(endorsed(thief, next, 2)), reason::kBadSignature));
  auto swapped = endorsed(bo, next, 2);
  swapped.set_encryption_key(thief.encryption.public_key.copy());
  EXPECT_TRUE(failed_with(rotate(swapped), reason::kBadSignature));
  swapped.clear_endorsement();
  EXPECT_TRUE(failed_with(rotate(swapped), reason::kBadSignature));
  Phone bent = next;
  bent.encryption.public_key[64] ^= 1;
  EXPECT_TRUE(failed_with(rotate(endorsed(bo, bent, 2)), reason::kBadKey));
  EXPECT_TRUE(failed_with(rotate(endorsed(bo, bo, 2)), reason::kBadKey));
  for (const uint32_t version : {0U, 1U, 3U}) {
    EXPECT_TRUE(failed_with(rotate(endorsed(bo, next, version)), reason::kWrongKeyVersion));
  }

  must(rotate(endorsed(bo, next, 2)));
  EXPECT_TRUE(failed_with(rotate(endorsed(bo, thief, 2)), reason::kWrongKeyVersion));
  EXPECT_TRUE(failed_with(rotate(endorsed(bo, thief, 3)), reason::kBadSignature));
  revoke(bo.address);
  EXPECT_TRUE(failed_with(rotate(endorsed(next, thief, 3)), reason::kUnknownDevice));
}

TEST_F(Rotation, TheGatewayEndorsesHeldKeysAndKeepsThoseThatMailNeeds) {
  const v1::Address bot = add_held_device("bot");
  send(ann, "bot", "before");
  must(rotate_held(bot, 2));
  must(rotate_held(bot, 2));
  must(rotate_held(bot, 0));
  EXPECT_TRUE(failed_with(rotate_held(bot, 5), reason::kWrongKeyVersion));
  restart();

  const v1::Device device = look_up("bot").user().devices(0);
  ASSERT_EQ(device.signing_keys_size(), 3);
  for (const int i : {1, 2}) {
    const v1::VersionedKey& key = device.signing_keys(i);
    const engine::Digest transcript = envelope::rotation_transcript(
        engine, "acme", bot, key.version(), key.key(), device.encryption_keys(i).key());
    const auto endorser = engine::PublicKey::from(device.signing_keys(i - 1).key()).value();
    const auto endorsement = engine::Signature::from(key.endorsement()).value();
    engine::VerifyJob job{&endorser, transcript, &endorsement};
    engine.verify({&job, 1});
    EXPECT_EQ(job.outcome, engine::Outcome::kOk);
  }
  EXPECT_FALSE(must(operator_of().tenant->directory().device(bot))->signing_keys.front().held);
  EXPECT_EQ(waiting(backend({"bot"})).at(0).opened().plaintext(), "before");
}

TEST_F(Rotation, TheHistoryEndsRatherThanForget) {
  gateway::User user = *must(operator_of().tenant->directory().user("bo"));
  for (uint32_t version = 2; version <= 255; ++version) {
    user.devices[0].signing_keys.push_back({version, {.public_key = bo.signing.public_key}});
    user.devices[0].encryption_keys.push_back({version, {.public_key = bo.encryption.public_key}});
  }
  must(operator_of().tenant->directory().save({user}));
  const Phone last = make_phone("bo", "phone");
  must(rotate(endorsed(bo, last, 256)));
  EXPECT_TRUE(failed_with(rotate(endorsed(last, make_phone("bo", "phone"), 257)),
                          reason::kWrongKeyVersion));

  const gateway::Device worn = user.devices[0];
  for (const std::string& name : numbered("old", 8)) {
    gateway::Device& old = user.devices.emplace_back(worn);
    old.address.set_device(name);
    old.mailbox = gateway::random_id<gateway::MailboxId>();
    old.revoked = true;
  }
  must(operator_of().tenant->directory().save({user}));
  EXPECT_TRUE(failed_with(rotate(endorsed(bo, last, 256)), reason::kTooManyDevices));
  const auto many = must(
      registrar().look_up_users(operator_of(), with_ids<v1::LookUpUsersRequest>(Texts(16, "bo"))));
  EXPECT_LE(many.ByteSizeLong(), kGrpcDefaultLimit);
  EXPECT_EQ(many.results(15).error().reason(), "TOO_LARGE");
}

}  // namespace
}  // namespace smgate::test
