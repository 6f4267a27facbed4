// Two gateways, a primary, two replicas and three Sentinels, under load. tools/bench/cluster.py
// reads the lines that begin with "recovery" and "latency".

#include <future>
#include <iostream>
#include <set>

#include "sdk/cpp/credential.h"
#include "smgate/v1/access.pb.h"
#include "smgate/v1/monitor.pb.h"
#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

int64_t ms(Traffic::Clock::duration time) {
  return std::chrono::round<std::chrono::milliseconds>(time).count();
}

class Failover : public testing::Test {
 protected:
  void SetUp() override {
    SMGATE_SKIP_WITHOUT_KVROCKS();
    traffic.emplace(site.emplace());
    traffic->await_flow();
    std::cout << "latency across gateways: " << ms(traffic->median_latency()) << " ms\n";
    traffic->take_pauses();
  }

  /// Waits for mail to flow again, and prints for how long it did not.
  void recover_from(const std::string& failure) {
    traffic->await_flow();
    const auto [accepting, delivering] = traffic->take_pauses();
    std::cout << "recovery from " << failure << ": accepting after " << ms(accepting)
              << " ms, delivering after " << ms(delivering) << " ms\n";
  }

  void finish() { std::cout << traffic->finish() << " messages were accepted and checked\n"; }

  std::optional<Deployment> site;
  std::optional<Traffic> traffic;
};

TEST_F(Failover, KillingEitherGatewayLosesNothingAndKeepsOrder) {
  site->a.kill();
  recover_from("a killed gateway");
  site->a.restart();
  traffic->take_pauses();
  EXPECT_EQ(site->b.terminate(), 0);
  recover_from("a stopped gateway");
  finish();
}

TEST_F(Failover, KillingAReplicaAndASentinelLosesNothingAndKeepsOrder) {
  site->kvrocks.server(1).kill();
  site->kvrocks.sentinel(0).kill();
  recover_from("a killed replica and Sentinel");
  finish();
}

TEST_F(Failover, KillingThePrimaryLosesNothingAndKeepsOrder) {
  KvrocksCluster::Server& old = site->kvrocks.primary();
  old.kill();
  recover_from("a killed primary");
  EXPECT_TRUE(eventually([&] { return &site->kvrocks.primary() != &old; }));

  // It comes back believing that it is the primary.
  old.start();
  recover_from("a killed primary's return");
  finish();
}

TEST_F(Failover, PausingThePrimaryUntilItIsReplacedLosesNothingAndKeepsOrder) {
  KvrocksCluster::Server& old = site->kvrocks.primary();
  old.pause();
  recover_from("a paused primary");
  EXPECT_TRUE(eventually([&] { return &site->kvrocks.primary() != &old; }));

  // It wakes with the gateways' writes still in its sockets.
  old.resume();
  ASSERT_TRUE(eventually([&] {
    const auto role = old.ask({"ROLE"});
    return role && (*role)[0].text == "slave";
  }));
  recover_from("a paused primary's return");
  finish();
}

TEST(Gateways, AdministrationThroughBothAtOnceMakesOneAuditChain) {
  SMGATE_SKIP_WITHOUT_KVROCKS();
  constexpr int kEach = 8;
  const Deployment site({.replicas = 0, .sentinels = 0});
  const auto add_tenants = [](const GatewayProcess& gateway, const std::string& prefix) {
    for (int i = 0; i < kEach; ++i) gateway.add_tenant(prefix + std::to_string(i));
  };
  auto adding = std::async(std::launch::async, add_tenants, std::cref(site.b), "b");
  add_tenants(site.a, "a");
  adding.get();

  for (const GatewayProcess* gateway : {&site.a, &site.b}) {
    const sdk::Operator admin = gateway->admin();
    EXPECT_EQ(must(admin.list_tenants()).size(), 2U * kEach);
    const auto log = must(admin.call<v1::ListAuditResponse>(v1::ListAuditRequest()));
    const auto is_creation = [](const v1::AuditEntry& one) {
      return one.action() == "CreateTenant";
    };
    EXPECT_EQ(std::count_if(log.entries().begin(), log.entries().end(), is_creation), 2 * kEach);
    EXPECT_TRUE(must(admin.call<v1::VerifyAuditResponse>(v1::VerifyAuditRequest())).intact());
    EXPECT_TRUE(eventually([&] {
      const auto status = must(admin.call<v1::GetStatusResponse>(v1::GetStatusRequest()));
      return status.gateways_size() == 2 && status.store().groups_size() == 1;
    }));
  }
}

TEST(Gateways, ADeviceEnrolsAtOneLogsInAtTheOtherAndFailsOver) {
  SMGATE_SKIP_WITHOUT_KVROCKS();
  Deployment site({.replicas = 0, .sentinels = 0});
  site.a.add_tenant("acme");
  ASSERT_TRUE(
      eventually([&] { return site.b.add_backend("acme").contact().addresses_size() == 2; }));
  const v1::Invitation invitation = site.b.invite("acme", {"ann", "phone"});
  const auto& listed = invitation.contact().addresses();
  EXPECT_EQ(std::set(listed.begin(), listed.end()), (std::set{site.a.address(), site.b.address()}));

  sdk::Device ann = must(sdk::Device::enrol(site.scratch.path() / "ann",
                                            sdk::to_text(site.starting_at(site.a, invitation))));
  sdk::Device bo = must(sdk::Device::enrol(
      site.scratch.path() / "bo",
      sdk::to_text(site.starting_at(site.a, site.a.invite("acme", {"bo", "phone"})))));
  must(ann.send({.to = "bo", .body = "through A"}));

  std::vector<Bytes> bodies;
  std::stop_source enough;
  const auto on_message = [&](const sdk::Message& message) -> Status {
    bodies.push_back(message.body);
    if (bodies.size() > 1) {
      enough.request_stop();
      return {};
    }
    site.a.kill();
    SMGATE_TRY(ann.send({.to = "bo", .body = "through B"}));
    return {};
  };
  const auto deadline = sdk::Deadline::clock::now() + std::chrono::minutes(1);
  must(bo.receive({.on_message = on_message}, {.deadline = deadline, .stop = enough.get_token()}));
  EXPECT_EQ(bodies, (std::vector<Bytes>{"through A", "through B"}));
}

}  // namespace
}  // namespace smgate::test
