#include <csignal>

#include "base/random.h"
#include "tests/cli/terminals.h"
#include "tests/support/kvrocks_cluster.h"

namespace smgate::test {
namespace {

using CliMigrate = TwoTerminals;

TEST_F(CliMigrate, DevicesFindTheirMailAndAttachmentsOnKvrocks) {
  SMGATE_SKIP_WITHOUT_KVROCKS();
  const KvrocksCluster servers({.replicas = 1, .sentinels = 0});
  write("cluster.toml", servers.toml());
  const Bytes content = random_bytes(200'000);
  write("file", content);
  ASSERT_EQ(send({"--attach", "file", "from before"}).status, 0);

  const Words migrate{"migrate", "--config", "cluster.toml", "--json"};
  EXPECT_TRUE(failed_saying(run({"migrate"}), "name no Kvrocks"));
  EXPECT_TRUE(failed_saying(run(migrate), "Stop it first"));
  gateway.process().signal(SIGTERM);
  ASSERT_EQ(gateway.finish().status, 0);
  const Words serve{"serve",        "--config",       "cluster.toml", "--listen",
                    port.address(), "--admin-listen", "127.0.0.1:0"};
  EXPECT_TRUE(failed_saying(run(serve), "smgate migrate"));

  const json report = json::parse(output_of(migrate));
  EXPECT_EQ(report["start"], "afresh");
  EXPECT_EQ(report["tenants"], 1);
  EXPECT_EQ(report["deliveries"], 1);
  EXPECT_EQ(report["attachments"], 1);

  const Job moved = start(serve);
  moved.await_output("smgate is ready");
  ASSERT_EQ(send({"from after"}).status, 0);
  const std::string shown = output_of({"recv", "--as", "bob", "--once"});
  EXPECT_TRUE(contains(shown, "from before"));
  EXPECT_TRUE(contains(shown, "from after"));
  EXPECT_TRUE(read("received/file") == content);
  EXPECT_EQ(json::parse(output_of(migrate))["start"], "already_done");
}

}  // namespace
}  // namespace smgate::test
