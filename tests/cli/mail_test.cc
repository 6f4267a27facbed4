// Doing by hand what the demo does.

#include <csignal>

#include "base/random.h"
#include "sdk/cpp/device.h"
#include "sdk/cpp/directory.h"
#include "tests/cli/terminals.h"
#include "tests/support/results.h"

namespace smgate::test {
namespace {

using CliMail = TwoTerminals;

TEST_F(CliMail, AWaitingReaderShowsAMessageAndItsSenderGetsTheReceipt) {
  Job reader = start({"recv", "--as", "bob"});
  const json sent = json::parse(send({"--json", "--receipt", "你好,", "Bob"}).out);
  reader.await_output("alice/main: 你好, Bob\n");
  EXPECT_TRUE(failed_saying(run({"recv", "--as", "bob", "--once"}), "ALREADY_RECEIVING"));
  output_of({"send", "--as", "bob", "--to", "alice", "--direct", "main"}, "two\nlines\n");
  reader.process().signal(SIGINT);
  EXPECT_EQ(reader.finish().status, 0);

  const std::string shown = output_of({"recv", "--as", "alice", "--once"});
  EXPECT_TRUE(contains(shown, "receipt: bob/main opened " + sent["id"].get<std::string>()));
  EXPECT_TRUE(contains(shown, "bob/main (direct): two\n    lines\n"));
  EXPECT_EQ(output_of({"recv", "--as", "bob", "--once"}), "");
  gateway.process().signal(SIGINT);
  EXPECT_EQ(gateway.finish().status, 0);
  EXPECT_TRUE(failed_saying(run({"tenant", "list"}), "Cannot reach the gateway"));
}

TEST_F(CliMail, FilesKeepTheirNamesAndBytesAndOverwriteNothing) {
  const Bytes content = random_bytes(100'000);
  write("报告.pdf", content);
  write("empty", "");
  EXPECT_TRUE(failed_saying(send({"--file", "empty", "missing"}), "Cannot read missing"));
  EXPECT_TRUE(failed_saying(send({"--file", "/dev/zero"}), "too large"));
  EXPECT_EQ(send({"--file", "报告.pdf", "empty", "报告.pdf"}).status, 0);

  EXPECT_TRUE(
      failed_saying(run({"recv", "--as", "bob", "--once", "--out", "empty/x"}), "Cannot make"));
  EXPECT_EQ(std::ranges::count(output_of({"recv", "--as", "bob", "--once"}), '\n'), 3);
  EXPECT_EQ(read("received/报告.pdf"), content);
  EXPECT_EQ(read("received/2-报告.pdf"), content);
  EXPECT_EQ(read("received/empty"), "");

  EXPECT_EQ(send({}, content).status, 0);
  EXPECT_EQ(output_of({"recv", "--as", "bob", "--count", "1", "--raw"}), content);
  EXPECT_TRUE(failed_saying(run({"recv", "--as", "bob", "--count", "1", "--once"}), "Only 0 of"));
}

TEST_F(CliMail, AMessageCannotChooseAPathOrDriveTheTerminal) {
  sdk::Device alice = must(sdk::Device::load(folder() / "alice"));
  for (const sdk::Outgoing& message : std::vector<sdk::Outgoing>{
           {.to = "bob", .body = "x", .metadata = "file:../out"},
           {.to = "bob", .body = "x", .metadata = "file:a/b"},
           {.to = "bob", .body = "x", .metadata = "file:-rf"},
           {.to = "bob", .body = "x", .metadata = "file:a\xe2\x80\xaegpj.exe"},
           {.to = "bob", .body = "\033[2J"}}) {
    must(alice.send(message));
    const json got = json::parse(output_of({"recv", "--as", "bob", "--once", "--json"}));
    EXPECT_EQ(got["file"], "received/" + got["id"].get<std::string>());
    EXPECT_EQ(read(got["file"]), message.body);
  }
}

TEST_F(CliMail, ABackendSpeaksForAUserInGatewayCustodyUntilItsTokenIsRevoked) {
  output_of({"user", "add", "acme", "bot", "--custody", "gateway"});
  const json token =
      json::parse(output_of({"tenant", "token", "create", "--scope", "submit,read", "--user", "bot",
                             "acme", "--out", "bot.json", "--json"}));
  EXPECT_TRUE(contains(output_of({"tenant", "token", "list", "acme"}), "submit,read"));
  output_of({"send", "--credential", "bot.json", "--as", "bot", "--to", "alice", "ping"});
  EXPECT_TRUE(contains(output_of({"recv", "--as", "alice", "--once"}), "bot/main: ping"));
  output_of({"send", "--as", "alice", "--to", "bot", "pong"});
  const Words receive{"recv", "--credential", "bot.json", "--as", "bot", "--once", "--json"};
  EXPECT_EQ(json::parse(output_of(receive))["text"], "pong");

  EXPECT_TRUE(failed_saying(run({"tenant", "list", "--credential", "bot.json"}), "operator's"));
  output_of({"tenant", "token", "revoke", "acme", token["id"]});
  EXPECT_TRUE(failed_saying(run(receive), "token"));
}

TEST_F(CliMail, AChangeOfDevicesStopsSendingUntilItIsTrusted) {
  EXPECT_EQ(send({"first"}).status, 0);
  const json invited =
      json::parse(output_of({"user", "invite", "acme", "bob", "tablet", "--json"}));
  const json enrolled =
      json::parse(output_of({"enrol", "tablet", invited["invitation"], "--json"}));
  EXPECT_TRUE(failed_saying(send({"second"}), "smgate trust --as alice"));
  EXPECT_TRUE(
      failed_saying(run({"trust", "--as", "alice", "bob"}, "n\n"), enrolled["fingerprint"]));
  EXPECT_TRUE(failed_saying(send({"second"}), "tablet is new"));
  output_of({"trust", "--as", "alice", "bob"}, "y\n");
  EXPECT_EQ(send({"third"}).status, 0);

  output_of({"user", "revoke", "acme", "bob", "main"});
  EXPECT_TRUE(contains(output_of({"user", "list", "acme"}), "revoked"));
  EXPECT_EQ(send({"--trust-directory", "fourth"}).status, 0);
  EXPECT_EQ(output_of({"recv", "--as", "tablet", "--once", "--raw"}), "thirdfourth");
}

TEST_F(CliMail, ATransientMessageShowsOnlyToAReaderWhoIsThere) {
  EXPECT_EQ(send({"--transient", "too early"}).status, 0);
  EXPECT_EQ(send({"waiting"}).status, 0);
  Job reader = start({"recv", "--as", "bob", "--count", "2"});
  reader.await_output("waiting");
  EXPECT_EQ(send({"--transient", "typing"}).status, 0);
  const Ran ran = reader.finish();
  EXPECT_TRUE(contains(ran.out, "alice/main (transient): typing\n"));
  EXPECT_FALSE(contains(ran.out, "too early"));
}

TEST_F(CliMail, ASenderIsToldOfAMessageThatCouldNotBeOpened) {
  sdk::Device alice = must(sdk::Device::load(folder() / "alice"));
  v1::User bob = must(sdk::Directory(alice.connection()).look_up("bob"));
  bob.mutable_devices(0)->mutable_encryption_keys(0)->set_key(
      alice.identity().encryption.public_key.copy());
  must(alice.pin(bob));
  const std::string id = json::parse(send({"--json", "first"}).out)["id"];
  EXPECT_EQ(send({"second"}).status, 0);
  EXPECT_TRUE(failed_saying(run({"recv", "--as", "bob", "--once"}), "CANNOT_OPEN"));

  EXPECT_TRUE(contains(output_of({"recv", "--as", "alice", "--count", "1"}),
                       "notice: bob/main will never read " + id));
  EXPECT_EQ(json::parse(output_of({"recv", "--as", "alice", "--once", "--json"}))["kind"],
            "cannot_open");
}

TEST_F(CliMail, RefusalsNameTheirCause) {
  EXPECT_EQ(json::parse(output_of({"tenant", "list", "--json"}))[0]["name"], "acme");
  EXPECT_TRUE(failed_saying(run({"tenant", "create", "acme"}), "TENANT_EXISTS"));
  EXPECT_TRUE(failed_saying(run({"tenant", "create", "\xff"}), "BAD_NAME"));
  EXPECT_TRUE(failed_saying(run({"user", "list", "globex"}), "UNKNOWN_TENANT"));
  EXPECT_TRUE(failed_saying(run({"user", "add", "acme", "alice"}), "DEVICE_EXISTS"));
  EXPECT_TRUE(failed_saying(run({"send", "--as", "alice", "--to", "zoe", "hi"}), "UNKNOWN_USER"));
  EXPECT_EQ(send({"--id", "order-1", "hi"}).status, 0);
  EXPECT_TRUE(failed_saying(send({"--id", "order-1", "hi"}), "ID_REUSED"));
}

}  // namespace
}  // namespace smgate::test
