#include <openssl/evp.h>

#include "base/encoding.h"
#include "base/random.h"
#include "tests/support/shell.h"

namespace smgate::test {
namespace {

/// The subcommands that a help text lists.
Words commands_in(const std::string& help) {
  Words commands;
  std::istringstream lines(help.substr(std::min(help.find("Subcommands:\n"), help.size())));
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    if (line.starts_with("  ") && line[2] != ' ')
      commands.push_back(line.substr(2, line.find_first_of(" ,", 2) - 2));
  }
  return commands;
}

std::string openssl_sm3(const Bytes& content) {
  std::array<uint8_t, 32> digest{};
  EXPECT_EQ(EVP_Digest(content.data(), content.size(), digest.data(), nullptr, EVP_sm3(), nullptr),
            1);
  return to_hex(digest);
}

TEST(CliUsage, EveryCommandHasHelpWithAnExampleOfItself) {
  Shell shell;
  std::vector<Words> paths{{}};
  for (size_t i = 0; i < paths.size(); ++i) {
    Words arguments = paths[i];
    std::string spelling = "smgate";
    for (const std::string& word : arguments) spelling += " " + word;
    arguments.emplace_back("--help");
    const std::string help = shell.output_of(arguments);
    EXPECT_TRUE(contains(help.substr(help.find("Example:")), spelling));
    for (const std::string& command : commands_in(help)) {
      arguments.back() = command;
      paths.push_back(arguments);
    }
  }
  EXPECT_GE(paths.size(), 21);
  EXPECT_TRUE(shell.output_of({"--version"}).starts_with("smgate 1."));
}

TEST(CliUsage, ABadCommandLineFailsWithItsCauseAndDoesNothing) {
  Shell shell;
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "Usage"},
      {{"tenant"}, "create"},
      {{"frobnicate"}, "frobnicate"},
      {{"demo", "--frob"}, "--frob"},
      {{"load", "--messages", "-5"}, "--messages"},
      {{"load", "--tenants", "0"}, "--tenants"},
      {{"load", "--size", "1k"}, "--size"},
      {{"load", "--custody", "mine"}, "--custody"},
      {{"load", "--size", "60000000", "--messages", "100000000"}, "lower --messages"},
      {{"load", "--gateway", "nowhere"}, "nowhere"},
      {{"serve", "--config", "missing.toml"}, "missing.toml"},
      {{"tenant", "create"}, "TENANT"},
      {{"tenant", "list"}, "smgate serve"},
      {{"tenant", "token", "create", "acme", "--out", "x", "--scope", "all"}, "--scope"},
      {{"tenant", "update", "acme"}, "Name a setting"},
      {{"tenant", "update", "acme", "--retention", "30"}, "30d"},
      {{"tenant", "update", "acme", "--retention", "99999d"}, "too large"},
      {{"tenant", "update", "acme", "--max-stored-bytes", "-1"}, "--max-stored-bytes"},
      {{"tenant", "update", "acme", "--bytes-per-second", "1MB"}, "10MiB"},
      {{"user", "delete", "acme"}, "USER"},
      {{"tune", "--config", "other.toml", "set", "workers=8"}, "--config"},
      {{"load", "--seconds", "1", "--backlog"}, "--backlog"},
      {{"load", "--group-size", "1"}, "--group-size"},
      {{"trust", "--as", "alice"}, "--archives"},
      {{"send", "--as", "alice", "--to", "bob", "--group", "team", "hi"}, "--group"},
      {{"send", "--as", "alice", "--to", "bob", "--transient", "--receipt", "hi"}, "--transient"},
      {{"enrol", "alice", "hello"}, "not an invitation"},
      {{"enrol", "devices/alice"}, "No invitation"},
      {{"send", "--as", "alice", "hi"}, "--to"},
      {{"send", "--as", "alice", "--to", "bob", "hi"}, "no device in alice"},
      {{"recv", "--as", "bob", "--raw", "--json"}, "--raw"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Ran ran = shell.run(arguments);
    EXPECT_TRUE(failed_saying(ran, cause)) << ::testing::PrintToString(arguments);
    EXPECT_EQ(ran.out, "");
  }
  EXPECT_TRUE(std::filesystem::is_empty(shell.folder()));
  EXPECT_TRUE(std::filesystem::is_empty(shell.temporary()));
}

TEST(CliSm3, AgreesWithOpenSslOnManyFilesAndOnStdin) {
  Shell shell;
  Words arguments{"sm3"};
  std::string expected;
  for (size_t i = 0; i < 70; ++i) {
    const Bytes content = random_bytes(i * i * 7);
    shell.write(arguments.emplace_back("file " + std::to_string(i)), content);
    expected += openssl_sm3(content) + "  " + arguments.back() + "\n";
  }
  EXPECT_EQ(shell.output_of(arguments), expected);
  EXPECT_EQ(shell.output_of({"sm3"}, "abc"), openssl_sm3("abc") + "  -\n");
}

TEST(CliSm3, EscapesNamesAndGoesOnPastAMissingFileAsSha256sumDoes) {
  Shell shell;
  shell.write("a\\b\nc", "abc");
  const Ran ran = shell.run({"sm3", "missing", "a\\b\nc"});
  EXPECT_TRUE(failed_saying(ran, "missing"));
  EXPECT_EQ(ran.out, "\\" + openssl_sm3("abc") + "  a\\\\b\\nc\n");
}

}  // namespace
}  // namespace smgate::test
