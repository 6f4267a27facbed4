// Tenants, directories and tokens, when another gateway writes them too.

#include "gateway/custody/key_service.h"
#include "smgate/v1/monitor.pb.h"
#include "tests/cluster/two_gateways.h"

namespace smgate::test {
namespace {

using SharedDirectory = TwoGateways;

std::string reason_in(const auto& result) { return result ? "OK" : result.error().reason; }

INSTANTIATE_TEST_SUITE_P(Cluster, EitherWay, testing::Bool(),
                         [](const auto& one) { return one.param ? "ByNews" : "ByPulse"; });

TEST_F(SharedDirectory, AFirstStartByTwoAtOnceMakesOneIdentity) {
  EXPECT_EQ(core_of(kA).identity().key().public_key, core_of(kB).identity().key().public_key);
  EXPECT_EQ(core_of(kA).identity().operator_token(), core_of(kB).identity().operator_token());
}

TEST_P(EitherWay, ChangesAndDeletionsReachTheOtherGateway) {
  take_one_way();
  const gateway::Tenants& tenants = core_of(kB).services().tenants;
  const gateway::TenantRef there = must(tenants.find("acme"));

  add_phone("cy");
  set_members("team", {"ann", "cy"});
  const v1::CreateTokenResponse token = create_token();
  v1::CreateKeyRequest key;
  key.set_name("seal");
  must(gateway::create_key(services().context, operator_of(), key));
  limit([](v1::TenantLimits& limits) { limits.set_max_mailbox_depth(7); });
  add_tenant("beta");
  EXPECT_TRUE(eventually([&] { return there->named_keys().find("seal") && tenants.find("beta"); }));
  EXPECT_EQ(reason_in(there->directory().user("cy")), "OK");
  EXPECT_EQ(must(there->directory().group("team"))->members.size(), 2U);
  EXPECT_EQ(there->grants().list_after(0, 9).size(), 1U);
  EXPECT_EQ(there->allowance().quota.mailbox_depth, 7U);

  v1::DeleteUsersRequest users;
  users.add_ids("cy");
  must(services().registrar.delete_users(operator_of(), users));
  v1::DeleteGroupsRequest groups;
  groups.add_ids("team");
  must(services().registrar.delete_groups(operator_of(), groups));
  v1::RevokeTokenRequest revocation;
  revocation.set_tenant("acme");
  revocation.set_id(token.info().id());
  must(services().administration.revoke_token(revocation));
  v1::DeleteKeyRequest doomed;
  doomed.set_name("seal");
  must(gateway::delete_key(operator_of(), doomed));
  v1::DeleteTenantRequest beta;
  beta.set_name("beta");
  must(services().administration.delete_tenant(beta));
  const uint64_t version = operator_of().tenant->vault().version();
  EXPECT_TRUE(
      eventually([&] { return there->vault().version() == version && !tenants.find("beta"); }));
  EXPECT_FALSE(there->named_keys().find("seal"));
  EXPECT_EQ(reason_in(there->directory().living_user("cy")), "UNKNOWN_USER");
  EXPECT_EQ(reason_in(there->directory().group("team")), "UNKNOWN_GROUP");
  EXPECT_TRUE(there->grants().list_after(0, 9).empty());
  EXPECT_EQ(there->directory().revisions().head,
            operator_of().tenant->directory().revisions().head);
}

TEST_F(SharedDirectory, ATokenFromOneGatewayWorksOnTheOtherAtOnce) {
  deafen(kB);
  const std::string backend_token = create_token().credential().token();
  add_tenant("beta");
  const Phone cy = add_phone("cy", "phone", "beta");
  const gateway::TenantRef beta = operator_of("beta").tenant;
  const std::string session_token =
      services().access.open_session(*beta, *must(beta->directory().device(cy.address))).token();

  at(kB);
  ASSERT_FALSE(services().tenants.find("beta"));
  EXPECT_TRUE(must(services().access.authenticate(backend_token)).grant);
  EXPECT_EQ(must(services().access.authenticate(session_token)).device->address.user(), "cy");
  EXPECT_EQ(reason_in(services().access.authenticate("smg_" + std::string(114, '1'))), "BAD_TOKEN");
}

TEST_P(EitherWay, ARevocationClosesStreamsOnTheOtherGateway) {
  at(kB);
  SubscribeCall of_bo = listening(session(bo));
  SubscribeCall of_ann = listening(session(ann));
  take_one_way();
  at(kA);
  revoke(bo.address);
  EXPECT_EQ(reason_in(of_bo.status()), "REVOKED");
  EXPECT_TRUE(of_ann.is_reading());

  v1::DeleteTenantRequest acme;
  acme.set_name("acme");
  must(services().administration.delete_tenant(acme));
  EXPECT_EQ(reason_in(of_ann.status()), "REVOKED");
}

TEST_F(SharedDirectory, NothingSentAfterARevocationIsAcceptedByAGatewayThatMissedIt) {
  const v1::CreateTokenResponse token = create_token();
  at(kB);
  const gateway::Caller caller = must(services().access.authenticate(token.credential().token()));
  deafen(kB);
  at(kA);
  v1::RevokeTokenRequest revocation;
  revocation.set_tenant("acme");
  revocation.set_id(token.info().id());
  must(services().administration.revoke_token(revocation));

  at(kB);
  SubmitCall call = submit_call(caller);
  call.send(batch_of({seal(ann, "bo", "too late")}));
  EXPECT_EQ(reason_in(call.status()), "REVOKED");
  send(ann, "bo", "behind it");
  at(kA);
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"behind it"});
}

TEST_F(SharedDirectory, WritersOnBothGatewaysAllSucceedAndAgree) {
  constexpr int kEach = 20;
  const auto add_users = [](gateway::Core& where, const std::string& prefix) {
    const gateway::Caller caller{must(where.services().tenants.find("acme"))};
    for (int i = 0; i < kEach; ++i) {
      v1::PutUsersRequest request;
      request.add_users()->set_id(prefix + std::to_string(i));
      must(caller.perform(system_time,
                          [&] { return where.services().registrar.put_users(caller, request); }));
    }
    return caller.tenant;
  };
  auto adding = std::async(std::launch::async, add_users, std::ref(core_of(kB)), "b");
  const std::array tenants{add_users(core_of(kA), "a"), adding.get()};
  for (const gateway::TenantRef& tenant : tenants) {
    must(tenant->catch_up());
    EXPECT_EQ(tenant->directory().user_count(), 2U + 2 * kEach);
    EXPECT_EQ(tenant->directory().revisions().head, 2U + 2 * kEach);
  }
}

TEST_F(SharedDirectory, ANameIsTakenOnEveryGateway) {
  deafen(kB);
  add_tenant("beta");
  v1::CreateTenantRequest request;
  request.mutable_tenant()->set_name("beta");
  EXPECT_EQ(reason_in(core_of(kB).services().administration.create_tenant(request)),
            "TENANT_EXISTS");
}

TEST_F(SharedDirectory, GatewaysListEachOtherInStatusAndInCredentials) {
  for (const auto& [which, name] : {std::pair{kA, "a:1"}, {kB, "b:1"}}) {
    gateway::Identity::Front front;
    front.contact.add_addresses(name);
    core_of(which).identity().set_front(front);
    core_of(which).identity().set_gateway_name(name);
  }
  at(kB);
  ASSERT_TRUE(eventually([&] { return core->identity().contact(false).addresses_size() == 2; }));
  const v1::Contact contact = create_token().credential().contact();
  EXPECT_EQ(Texts(contact.addresses().begin(), contact.addresses().end()), (Texts{"b:1", "a:1"}));
  const std::vector<v1::Gateway> gateways = core->cluster().roster().list();
  ASSERT_EQ(gateways.size(), 2U);
  EXPECT_TRUE(gateways[0].is_this() && !gateways[1].is_this());
  EXPECT_EQ(gateways[1].name(), "a:1");
}

class ShortLease : public TwoGateways {
  void configure() override { config.kvrocks.stale_after = 3s; }
};

TEST_F(ShortLease, AGatewayThatIsCutOffStopsServingUntilItIsBack) {
  const std::string token = create_token().credential().token();
  at(kB);
  // On a slow machine a pulse may be late by itself.
  std::optional<SubscribeCall> call;
  ASSERT_TRUE(eventually_passes([&] { call.emplace(listening(session(bo))); }));
  deafen(kB);
  ASSERT_TRUE(eventually([&] { return faults("pulse_failed") > 0; }));
  ASSERT_TRUE(eventually([&] { return reason_in(services().access.authenticate(token)) != "OK"; }));
  EXPECT_EQ(reason_in(services().access.authenticate(token)), "STORE_FAILED");
  core->watch();
  EXPECT_EQ(reason_in(call->status()), "STORE_FAILED");

  taps[kB].confirms_nothing = false;
  EXPECT_TRUE(eventually([&] { return services().access.authenticate(token).ok(); }));
}

class TwoGroups : public TwoGateways {
  KvrocksCluster::Shape shape() const override {
    return {.groups = 2, .replicas = 0, .sentinels = 0};
  }
};

TEST_F(TwoGroups, ATenantIsServedFromItsGroupWhileAnotherIsDown) {
  v1::CreateTenantRequest request;
  request.mutable_tenant()->set_name("beta");
  request.mutable_tenant()->set_store_group("nowhere");
  EXPECT_EQ(reason_in(services().administration.create_tenant(request)), "BAD_REQUEST");
  request.mutable_tenant()->set_store_group("g1");
  EXPECT_EQ(must(services().administration.create_tenant(request)).tenant().store_group(), "g1");
  const Phone cy = add_phone("cy", "phone", "beta");
  const Phone di = add_phone("di", "phone", "beta");
  at(kB);
  const gateway::TenantRef beta = must(services().tenants.fetch("beta"));
  must(beta->catch_up());
  EXPECT_EQ(beta->settings().store_group(), "g1");

  kvrocks->server(0, 0).kill();
  SubscribeCall call = listening(session(di));
  at(kA);
  send(cy, "di", "still here");
  EXPECT_EQ(texts(di, receive(call, 1)), Texts{"still here"});
  const gateway::Store& store = services().context.store;
  EXPECT_TRUE(eventually([&] { return !store.state().groups.at(0).problem.empty(); }));
  EXPECT_EQ(reason_in(core->monitor().readiness()), "OK");
  EXPECT_EQ(must(core->monitor().get_status({})).health(), v1::HEALTH_DEGRADED);
  kvrocks->server(0, 0).start();
}

}  // namespace
}  // namespace smgate::test
