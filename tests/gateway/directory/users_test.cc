#include "base/encoding.h"
#include "formats/keys.h"
#include "tests/gateway/directory/fixture.h"

namespace smgate::test {
namespace {

using Users = DirectoryRig;

TEST_F(Users, AnImportStoresAllOrNothingAndADryRunNothing) {
  v1::PutUsersRequest request;
  for (const char* id : {"cy", "", "ann"}) request.add_users()->set_id(id);
  v1::DeviceSpec& held = *request.mutable_users(0)->add_devices();
  held.set_name("held");
  held.set_custody(v1::CUSTODY_GATEWAY);
  const auto put = [&] { return reasons_in(registrar().put_users(operator_of(), request)); };

  request.set_dry_run(true);
  EXPECT_EQ(put(), (Texts{"", "BAD_NAME", ""}));
  request.set_dry_run(false);
  request.set_all_or_nothing(true);
  EXPECT_EQ(put(), (Texts{"ABORTED_WITH_BATCH", "BAD_NAME", "ABORTED_WITH_BATCH"}));
  EXPECT_EQ(look_up("cy").error().reason(), "UNKNOWN_USER");

  request.mutable_users(1)->set_id("di");
  EXPECT_EQ(put(), Texts(3));
  restart();
  EXPECT_TRUE(engine.is_on_curve(
      engine::PublicKey::from(look_up("cy").user().devices(0).signing_keys(0).key()).value()));
  EXPECT_TRUE(look_up("di").has_user());
}

TEST_F(Users, TheLargestImportHasAnAnswerThatAClientTakes) {
  v1::PutUsersRequest request;
  request.set_all_or_nothing(true);
  for (int i = 0; i < 99'999; ++i) request.add_users()->set_id("ann");
  request.add_users();
  const auto response = must(registrar().put_users(operator_of(), request));
  EXPECT_LE(response.ByteSizeLong(), kGrpcDefaultLimit);
  EXPECT_EQ(response.results(99'998).error().reason(), "ABORTED_WITH_BATCH");
  EXPECT_NE(response.results(99'999).error().message(), "");
  request.add_users();
  EXPECT_TRUE(failed_with(registrar().put_users(operator_of(), request), reason::kTooLarge));
}

TEST_F(Users, PublicKeysComeInAnyFormAndPrivateOnesAreRefused) {
  const Phone laptop = make_phone("ann", "laptop");
  v1::DeviceSpec spec;
  spec.set_name("laptop");
  spec.set_signing_key(formats::write_private_key(laptop.signing, formats::PrivateKeyForm::kPkcs8));
  spec.set_encryption_key(to_hex(laptop.encryption.public_key));
  EXPECT_EQ(put_device("acme", "ann", spec).error().reason(), "BAD_KEY");

  spec.set_signing_key(formats::to_pem(
      formats::write_public_key(laptop.signing.public_key, formats::PublicKeyForm::kSpki),
      "PUBLIC KEY"));
  const v1::Device stored = put_device("acme", "ann", spec).user().devices(1);
  EXPECT_EQ(stored.signing_keys(0).key(), laptop.signing.public_key.copy());
  EXPECT_EQ(stored.encryption_keys(0).key(), laptop.encryption.public_key.copy());
  spec.set_signing_key(laptop.signing.public_key.copy());
  EXPECT_EQ(put_device("acme", "ann", spec).user().devices_size(), 2);
}

TEST_F(Users, SuspensionClosesStreamsAndMailWaitsForResumption) {
  const auto caller = session(bo);
  const std::string token = services().access.open_session(*caller.tenant, *caller.device).token();
  SubscribeCall stream = subscribe(caller);
  stream.receive();
  EXPECT_EQ(
      reasons_in(registrar().suspend_users(
          backend({"bo", "nobody"}), with_ids<v1::SuspendUsersRequest>({"bo", "ann", "nobody"}))),
      (Texts{"", "NOT_ALLOWED", "UNKNOWN_USER"}));
  EXPECT_TRUE(failed_with(stream.status(), reason::kSuspended));
  send(ann, "bo", "for later");
  {
    const SubscribeCall ended = std::move(stream);
  }

  restart();
  EXPECT_TRUE(look_up("bo").user().suspended());
  EXPECT_TRUE(failed_with(services().access.authenticate(token), reason::kSuspended));
  must(registrar().resume_users(operator_of(), with_ids<v1::ResumeUsersRequest>({"bo"})));
  EXPECT_EQ(texts(bo, waiting(must(services().access.authenticate(token)))), Texts{"for later"});
}

TEST_F(Users, DeletionLeavesOnlyWhatVerifiesTheirMail) {
  send(bo, "ann", "farewell");
  const v1::Address held = add_held_device("bo");
  put_group("team", {"ann", "bo"});
  {
    SubscribeCall stream = subscribe(session(bo));
    stream.receive();
    EXPECT_EQ(delete_user("bo"), "");
    EXPECT_TRUE(failed_with(stream.status(), reason::kRevoked));
  }
  restart();
  EXPECT_EQ(delete_user("bo"), "");
  EXPECT_EQ(delete_user("nobody"), "");
  EXPECT_EQ(members_of("team"), Texts{"ann"});
  EXPECT_EQ(must(registrar().list_users(operator_of(), {})).users_size(), 1);
  EXPECT_EQ(texts(ann, waiting(session(ann))), Texts{"farewell"});

  const v1::User tombstone = look_up("bo").user();
  EXPECT_TRUE(tombstone.deleted());
  ASSERT_EQ(tombstone.devices_size(), 2);
  for (const v1::Device& device : tombstone.devices()) {
    EXPECT_TRUE(device.revoked());
    EXPECT_EQ(device.encryption_keys_size(), 1) << "endorsements cover it";
  }
  const gateway::DeviceRef device = must(operator_of().tenant->directory().device(held));
  EXPECT_EQ(device->signing_keys.current().pair.private_key.expose().copy(), Bytes(32, '\0'));
  EXPECT_EQ(device->encryption_keys.current().pair.private_key.expose().copy(), Bytes(32, '\0'));
}

TEST_F(Users, ANewUserUnderADeletedIdInheritsOnlyRevokedDevices) {
  put_group("team", {"bo"});
  EXPECT_EQ(delete_user("bo"), "");
  v1::PutGroupsRequest rejoin;
  add_group(rejoin, "team", {"bo"});
  EXPECT_EQ(reasons_in(registrar().put_groups(operator_of(), rejoin)), Texts{"UNKNOWN_USER"});

  const Phone successor = add_phone("bo", "tablet");
  restart();
  EXPECT_FALSE(look_up("bo").user().deleted());
  EXPECT_TRUE(look_up("bo").user().devices(0).revoked());
  EXPECT_EQ(members_of("team"), Texts{});
  EXPECT_EQ(operator_of().tenant->directory().deleted_mailboxes().size(), 1U);
  send(ann, "bo", "welcome");
  EXPECT_EQ(texts(successor, waiting(session(successor))), Texts{"welcome"});
}

TEST_F(Users, ATenantHasUpToEightArchivesWhichAnyoneCanSee) {
  for (const std::string& name : numbered("vault", 8)) {
    must(make_archive(add_phone("records", name).address));
  }
  EXPECT_TRUE(failed_with(make_archive(bo.address), reason::kTooManyDevices));
  must(make_archive(envelope::make_address("records", "vault0")));
  must(make_archive(envelope::make_address("records", "vault0"), false));
  must(make_archive(bo.address));
  restart();
  const auto found = must(registrar().look_up_archives(session(ann), {}));
  ASSERT_EQ(found.users_size(), 2);
  EXPECT_EQ(found.users(0).id(), "bo");
  EXPECT_FALSE(found.users(1).devices(0).archive());
  EXPECT_TRUE(found.users(1).devices(1).archive());
}

TEST_F(Users, AnArchiveIsNotLostByAccidentOrToALimitedToken) {
  must(make_archive(bo.address));
  EXPECT_EQ(delete_user("bo"), "IS_ARCHIVE");
  const auto suspension = with_ids<v1::SuspendUsersRequest>({"bo"});
  EXPECT_EQ(reasons_in(registrar().suspend_users(backend({"bo"}), suspension)),
            Texts{"NOT_ALLOWED"});
  EXPECT_EQ(reasons_in(registrar().suspend_users(backend(), suspension)), Texts{""});
  v1::RevokeDeviceRequest revocation;
  *revocation.mutable_device() = bo.address;
  EXPECT_TRUE(
      failed_with(registrar().revoke_device(backend({"bo"}), revocation), reason::kNotAllowed));
  revoke(bo.address);
  EXPECT_EQ(must(registrar().look_up_archives(operator_of(), {})).users_size(), 0);
  EXPECT_TRUE(failed_with(make_archive(bo.address), reason::kUnknownDevice));
}

}  // namespace
}  // namespace smgate::test
