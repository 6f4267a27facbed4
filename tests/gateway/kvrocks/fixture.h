#pragma once

#include <gmock/gmock.h>

#include "gateway/store/kvrocks/kvrocks_store.h"
#include "tests/gateway/store/store_fixture.h"
#include "tests/support/eventually.h"
#include "tests/support/kvrocks_cluster.h"

namespace smgate::gateway {

using test::eventually;
using test::failed_with;
using test::KvrocksCluster;
using test::succeeded;
using testing::HasSubstr;

/// `store` is one gateway's view of the servers, and `other` a second one's.
class KvrocksFixture : public StoreFixture, public testing::Test {
 protected:
  void SetUp() override { SMGATE_SKIP_WITHOUT_KVROCKS(); }

  void start_servers(KvrocksCluster::Shape shape = {.replicas = 1, .sentinels = 0}) {
    servers = std::make_shared<KvrocksCluster>(std::move(shape));
    config = servers->config();
  }

  std::unique_ptr<Store> open() const { return must(open_kvrocks_store(config)); }

  /// For calls that are meant to fail. A slow machine may need several tries to open it.
  std::unique_ptr<Store> open_impatient() const {
    Config::Kvrocks hasty = config;
    hasty.timeout = std::chrono::seconds(1);
    Result<std::unique_ptr<Store>> opened = std::unique_ptr<Store>();
    eventually([&] { return (opened = open_kvrocks_store(hasty)).ok(); });
    return must(std::move(opened));
  }

  std::string refusal_to_open(const Reason& reason) const {
    const Result<std::unique_ptr<Store>> opened = open_kvrocks_store(config);
    EXPECT_TRUE(failed_with(opened, reason));
    return opened ? "" : opened.error().message;
  }

  /// The fixture's short calls go to the other gateway from now on.
  void change_gateway() { store.swap(other); }

  Mark confirm(TenantId tenant = kTenant) {
    return must(store->peers()->confirm(std::array{tenant})).at(0);
  }

  Config::Kvrocks config;
  std::unique_ptr<Store> other;
};

}  // namespace smgate::gateway
