#include "tests/gateway/store/contract.h"

#include "gateway/store/kvrocks/kvrocks_store.h"
#include "tests/support/kvrocks_cluster.h"

namespace smgate::gateway {
namespace {

/// A primary and a replica, which outlast the fixture's restarts.
Result<std::unique_ptr<Store>> open_on_kvrocks(StoreFixture& fixture) {
  using test::KvrocksCluster;
  if (const std::string why = KvrocksCluster::missing(); !why.empty())
    return kEngineNotInstalled(why);
  if (!fixture.servers) {
    fixture.servers =
        std::make_shared<KvrocksCluster>(KvrocksCluster::Shape{.replicas = 1, .sentinels = 0});
  }
  return open_kvrocks_store(fixture.servers->config());
}

INSTANTIATE_TEST_SUITE_P(Kvrocks, StoreContract, testing::Values(open_on_kvrocks));
INSTANTIATE_TEST_SUITE_P(Kvrocks, BlobContract, testing::Values(open_on_kvrocks));

}  // namespace
}  // namespace smgate::gateway
