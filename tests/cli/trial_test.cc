// `smgate demo` and `smgate load`.

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/random.h"
#include "tests/support/gateway_process.h"
#include "tests/support/results.h"
#include "tests/support/shell.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

json passing_report(Shell& shell, Words arguments, size_t messages) {
  arguments.emplace_back("--json");
  json report = json::parse(shell.output_of(arguments));
  EXPECT_EQ(report["ok"], true);
  EXPECT_EQ(report["lost"], 0);
  for (const char* count : {"sent", "delivered", "receipts"})
    EXPECT_EQ(report[count], messages) << count;
  for (const char* figure :
       {"envelopes_per_second", "gateway_cpu_seconds", "gateway_peak_rss_bytes", "p50_ms", "p99_ms",
        "envelopes_per_gateway_cpu_second", "mean_admission_batch"}) {
    EXPECT_GT(report.at(figure).get<double>(), 0) << figure;
  }
  EXPECT_FALSE(report.at("engine").get<std::string>().empty());
  EXPECT_TRUE(fs::is_empty(shell.temporary()));
  return report;
}

Words small_load(const Words& more) {
  Words arguments{"load", "--tenants", "3", "--users", "10", "--messages", "300"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

/// The gateway that a trial has started, once it is ready.
pid_t gateway_of(Shell& shell, Job& trial) {
  await([&] {
    return !fs::is_empty(shell.temporary()) &&
           fs::exists(fs::directory_iterator(shell.temporary())->path() / "data" / "operator.json");
  });
  // It is the process whose parent, the fourth field of its status line, is the trial.
  for (const auto& entry : fs::directory_iterator("/proc")) {
    pid_t pid = 0;
    pid_t parent = 0;
    std::string skipped;
    std::ifstream(entry.path() / "stat") >> pid >> skipped >> skipped >> parent;
    if (parent == trial.process().pid()) return pid;
  }
  throw std::runtime_error("The trial has no child.");
}

TEST(CliDemo, ReportsEveryKindOfMailAndEveryAttackStopped) {
  Shell shell;
  const std::string report = shell.output_of({"demo"});
  for (const char* part :
       {"1,540 of 1,540", "came online later", "opened by the gateway", "BAD_DIGEST",
        "BAD_SIGNATURE", "stored once", "Mean batch", "every check passed"}) {
    EXPECT_TRUE(contains(report, part));
  }
}

TEST(CliDemo, SendsTheFilesThatItIsGiven) {
  Shell shell;
  shell.write("empty", "");
  shell.write("binary", random_bytes(70'000));
  // Three tenants send each file to four users and one directly, and one message is replayed.
  const json report = passing_report(shell, {"demo", "empty", "binary"}, 3 * (2 * 4 + 1) + 1);
  EXPECT_EQ(report["delivered_offline"], 6);
  EXPECT_EQ(report["delivered_gateway_custody"], 12);
  EXPECT_EQ(report["delivered_direct"], 3);
  for (const char* attack : {"tampered_stopped", "forged_stopped", "replayed_stopped"}) {
    EXPECT_EQ(report[attack], true) << attack;
  }
}

TEST(CliDemo, NamesAFileThatItCannotSend) {
  Shell shell;
  EXPECT_TRUE(failed_saying(shell.run({"demo", "missing"}), "Cannot read missing"));
  EXPECT_TRUE(failed_saying(shell.run({"demo", "."}), "Is a directory"));
  EXPECT_TRUE(failed_saying(shell.run({"demo", "/dev/zero"}), "too large"));
  EXPECT_TRUE(fs::is_empty(shell.temporary()));
}

TEST(CliLoad, DeliversEverythingInEitherCustodyOnEitherKindOfStream) {
  Shell shell;
  EXPECT_EQ(passing_report(shell, small_load({}), 300)["mean_opening_batch"], 0);
  EXPECT_GE(passing_report(shell, small_load({"--custody", "gateway"}), 300)["mean_opening_batch"],
            1);
  passing_report(shell, small_load({"--stream-per-device", "--size", "0"}), 300);
  passing_report(shell, small_load({"--stream-per-device", "--custody", "gateway"}), 300);
}

TEST(CliLoad, ReachesEveryOtherMemberOfAGroupInEitherCustody) {
  const GatewayProcess gateway;
  Shell shell;
  for (const char* custody : {"device", "gateway"}) {
    const Words options{"--gateway", gateway.data_dir(), "--group-size", "5", "--custody", custody};
    EXPECT_EQ(passing_report(shell, small_load(options), 300)["users"], 15);
  }
  EXPECT_EQ(must(gateway.admin().stats()).acknowledged(), 2 * 300 * 4 * 2) << "and each receipt";
}

TEST(CliLoad, EnrolsUsersWhoTakeNoPart) {
  const GatewayProcess gateway;
  Shell shell;
  passing_report(shell, small_load({"--gateway", gateway.data_dir(), "--enrolled", "100"}), 300);
  size_t enrolled = 0;
  for (const v1::Tenant& tenant : must(gateway.admin().list_tenants())) {
    enrolled += must(gateway.admin().directory(tenant.name()).list_users()).size();
  }
  EXPECT_EQ(enrolled, 100);
}

TEST(CliLoad, ReadsNoneOfABacklogUntilAllOfItIsAccepted) {
  Shell shell;
  const json report = passing_report(shell, small_load({"--backlog", "--rate", "500"}), 300);
  EXPECT_LT(report["accepting_seconds"], report["seconds"]);
  EXPECT_GE(report["p50_ms"], 298) << "the middle message waits while the second half is sent";
}

TEST(CliLoad, GoesOnForTheSecondsThatItIsGiven) {
  const json report = json::parse(
      Shell().output_of({"load", "--json", "--tenants", "2", "--users", "8", "--seconds", "1"}));
  EXPECT_GE(report["seconds"], 1);
  EXPECT_GT(report["sent"], 0);
  EXPECT_EQ(report["delivered"], report["sent"]);
  EXPECT_EQ(report["receipts"], report["sent"]);
}

TEST(CliLoad, SendsNoFasterThanAFixedRate) {
  Shell shell;
  EXPECT_GE(passing_report(shell, small_load({"--rate", "500"}), 300)["seconds"], 299 / 500.0);
}

TEST(CliLoad, SetsItsGatewayToTakeMessagesAboveTheDefaultLimit) {
  Shell shell;
  passing_report(
      shell, {"load", "--tenants", "1", "--users", "2", "--messages", "1", "--size", "5000000"}, 1);
}

TEST(CliLoad, UsesAGivenGatewayAgainAndAgainAndLeavesItRunning) {
  const GatewayProcess gateway;
  Shell shell;
  passing_report(shell, small_load({"--gateway", gateway.data_dir()}), 300);
  passing_report(shell, small_load({"--gateway", gateway.data_dir() / "operator.json"}), 300);
  const v1::GetStatsResponse stats = must(gateway.admin().stats());
  EXPECT_EQ(stats.accepted(), 600);
  EXPECT_EQ(stats.acknowledged(), 1200) << "each message and each receipt";
}

TEST(CliLoad, UsesNoProxyForLoopback) {
  const GatewayProcess gateway;
  Shell shell;
  // The gateway is no HTTP proxy, so going through it would fail.
  shell.set("grpc_proxy", "http://" + gateway.address());
  shell.set("no_grpc_proxy", "");
  passing_report(shell, small_load({"--gateway", gateway.data_dir()}), 300);
}

TEST(CliLoad, FailsWhenTheGatewayRefusesMail) {
  const GatewayProcess gateway("[limits]\nmax_stored_bytes = 1024\n");
  const Ran ran = Shell().run(small_load({"--json", "--gateway", gateway.data_dir()}));
  EXPECT_TRUE(failed_saying(ran, "QUOTA_EXCEEDED"));
  const json report = json::parse(ran.out);
  EXPECT_EQ(report["ok"], false);
  EXPECT_EQ(report["sent"].get<int>() + report["refused"].get<int>(), 300);
}

TEST(CliLoad, ASignalLeavesNeitherTheGatewayNorTheScratchFolder) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Shell shell;
    Job trial = shell.start(small_load({"--rate", "10"}));
    const pid_t gateway = gateway_of(shell, trial);
    trial.process().signal(signal);
    EXPECT_EQ(trial.finish().status, 128 + signal);
    EXPECT_FALSE(fs::exists("/proc/" + std::to_string(gateway)));
    EXPECT_TRUE(fs::is_empty(shell.temporary()));
  }
}

}  // namespace
}  // namespace smgate::test
