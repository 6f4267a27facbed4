// `serve --check`, `selftest`, the operator's token, the ready line, core dumps and systemd.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <regex>

#include "engine/engine.h"
#include "sdk/cpp/credential.h"
#include "tests/maintenance/site.h"
#include "tools/process/core_dumps.h"

namespace smgate::test {
namespace {

using OnTheHost = Site;

const Words kServeAnywhere{"serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"};

TEST_F(OnTheHost, ACheckFindsWhatWouldStopAStartAndChangesNothing) {
  EXPECT_TRUE(contains(output_of({"serve", "--check"}), "First start will make it"));
  EXPECT_TRUE(fs::is_empty(folder()));
  EXPECT_TRUE(contains(output_of(here({"serve", "--check"})), "A gateway is using it"));

  output_of({"master-key", "create", "other.key"});
  const std::pair<std::string, std::string> mistakes[] = {
      {"[server]\nlisen = 1", "line 2"},
      {"[server]\nmaster_key = 'other.key'", "does not open this store"},
      {"[server]\nmaster_key = 'absent.key'", "is missing"},
      {"[tls]\nroot = 'other.key'", "not a certificate"},
      {"[engine]\ngpu = 'required'\ngpu_plugins = '.'", "GPU"}};
  const auto expect_refusals = [&] {
    for (const auto& [text, cause] : mistakes) {
      write("smgate.toml", text);
      const Ran ran = attempt({"serve", "--check", "--json", "--config", "smgate.toml"});
      EXPECT_TRUE(failed_saying(ran, cause));
      EXPECT_EQ(json::parse(ran.out)["ok"], false);
    }
  };
  expect_refusals();
  send("it still serves");

  gateway.kill();
  const auto files = files_in(gateway.data_dir());
  EXPECT_EQ(report({"serve", "--check"})["ok"], true);
  expect_refusals();
  EXPECT_TRUE(files_in(gateway.data_dir()) == files);
  EXPECT_FALSE(fs::exists(folder() / "absent.key"));

  must(write_private_file(store() / "CURRENT", std::string("MANIFEST-0\n"), IfExists::kReplace));
  EXPECT_TRUE(failed_saying(attempt({"serve", "--check"}), "Cannot open the store"));
}

TEST_F(OnTheHost, TheOperatorsTokenIsReplacedForGood) {
  const sdk::Operator before = gateway.admin();
  output_of(here({"operator-token", "replace"}));
  EXPECT_TRUE(failed_with(before.list_tenants(), reason::kBadToken));
  EXPECT_TRUE(contains(output_of(here({"tenant", "list"})), "acme"));
  gateway.kill();
  gateway.restart();
  EXPECT_TRUE(failed_with(before.list_tenants(), reason::kBadToken));
}

TEST(SelfTest, ReportsThePathKnownAnswersGpusAndSyncTimeAndLeavesNothing) {
  Shell shell;
  shell.set("SMGATE_ISA", "portable");
  const json report = json::parse(shell.output_of({"selftest", "--json"}));
  EXPECT_EQ(report["ok"], true);
  EXPECT_EQ(report["engine"], "portable");
  EXPECT_EQ(report["paths_passed"].size(), engine::supported_isas().size());
  EXPECT_TRUE(report["gpus"].is_array());
  EXPECT_GT(report["disk_sync"]["median_ms"], 0);
  EXPECT_TRUE(fs::is_empty(shell.folder()));

  shell.write("file", "");
  const Ran ran = shell.run({"selftest", "--data", "file"});
  EXPECT_TRUE(failed_saying(ran, "Cannot write and sync"));
  EXPECT_TRUE(contains(ran.out, "known answers"));
}

TEST(ReadyLine, NamesThePortsThatTheSystemChose) {
  Shell shell;
  const Job gateway = shell.start(kServeAnywhere);
  gateway.await_output(")\n");
  const v1::Credential operators =
      must(sdk::read_credential(shell.folder() / "smgate-data/operator.json"));
  shell.output_of({"tenant", "create", "acme"});
  const v1::Credential backend =
      must(sdk::Operator(operators).create_token("acme", {})).credential();
  must(sdk::Connection(backend).limits());
  EXPECT_TRUE(contains(gateway.output(), "smgate is ready on " + backend.contact().addresses(0) +
                                             " (admin " + operators.contact().addresses(0) + ","));
}

TEST(CoreDumps, AreOffInTheProgram) {
  Shell shell;
  Job gateway = shell.start(kServeAnywhere);
  gateway.await_output("smgate is ready");
  const Bytes limits =
      must(read_file("/proc/" + std::to_string(gateway.process().pid()) + "/limits"));
  EXPECT_TRUE(std::regex_search(limits, std::regex("Max core file size +0 +0 "))) << limits;
}

TEST(CoreDumps, AreOffEvenWhereTheyWouldGoToAProgram) {
  const pid_t child = fork();
  if (child == 0) {
    tools::forbid_core_dumps();
    _exit(prctl(PR_GET_DUMPABLE));
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(Systemd, HearsWhenTheGatewayIsReadyAndWhenItStops) {
  Shell shell;
  const std::string name = "smgate-test-" + std::to_string(random_u64());
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  name.copy(&address.sun_path[1], name.size());
  const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  ASSERT_EQ(bind(fd, reinterpret_cast<sockaddr*>(&address), size), 0);
  const auto next = [&] {
    std::array<char, 64> text{};
    pollfd waiting{fd, POLLIN, 0};
    if (poll(&waiting, 1, 60'000) == 1) recv(fd, text.data(), text.size() - 1, 0);
    return std::string(text.data());
  };

  shell.set("NOTIFY_SOCKET", "@" + name);
  Job gateway = shell.start(kServeAnywhere);
  EXPECT_EQ(next(), "READY=1");
  EXPECT_EQ(shell.run({"tenant", "list"}).status, 0);
  gateway.process().signal(SIGTERM);
  EXPECT_EQ(next(), "STOPPING=1");
  EXPECT_EQ(gateway.finish().status, 0);
  close(fd);
}

}  // namespace
}  // namespace smgate::test
