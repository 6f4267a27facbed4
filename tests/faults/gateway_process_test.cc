// What the tests that interrupt a gateway rely on.

#include "tests/support/gateway_process.h"

#include "base/file.h"
#include "tests/faults/loopback_socket.h"
#include "tests/support/shell.h"

namespace smgate::test {
namespace {

TEST(InterruptedGateway, HasNoThreadRunningOnceItIsPaused) {
  const GatewayProcess gateway;
  const std::string threads = "/proc/" + std::to_string(gateway.pid()) + "/task";
  for (int round = 0; round < 50; ++round) {
    gateway.pause();
    for (const auto& thread : std::filesystem::directory_iterator(threads)) {
      // One that was ending as the signal came does not stop.
      const Result<Bytes> status = read_file(thread.path() / "status");
      if (!status || status->find("VmSize:") == Bytes::npos) continue;
      EXPECT_TRUE(contains(*status, "T (stopped)"));
    }
    gateway.resume();
  }
}

TEST(InterruptedGateway, KeepsItsPortsFromOthersWhileItIsDown) {
  GatewayProcess gateway;
  gateway.kill();
  EXPECT_TRUE(LoopbackSocket::is_taken(gateway.address()));
  EXPECT_TRUE(LoopbackSocket::is_taken(gateway.admin_address()));
  gateway.restart();
}

}  // namespace
}  // namespace smgate::test
