#include <nlohmann/json.hpp>

#include "tests/support/shell.h"

namespace smgate::test {
namespace {

class CliImport : public ::testing::Test, public Shell {
 protected:
  CliImport() {
    gateway.await_output("smgate is ready");
    output_of({"tenant", "create", "acme", "--gateway-custody"});
  }

  std::string fresh_public_key() {
    const std::string hex =
        output_of({"key", "convert", "-", "--format", "bare"}, output_of({"key", "generate"}));
    return hex.substr(0, hex.size() - 1);
  }

  nlohmann::json users() {
    return nlohmann::json::parse(output_of({"user", "list", "acme", "--json"}));
  }

  Job gateway = start({"serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"});
};

TEST_F(CliImport, ADryRunStoresNothingAndAnImportMayBeRepeated) {
  const std::string keys = fresh_public_key() + ";" + fresh_public_key();
  // As Excel saves it in China: 张三 is in GBK.
  write("staff.csv",
        "Staff;;\r\n\r\nUser;Phone;Device;Custody;Signing key;Encryption key\r\n"
        "\xd5\xc5\xc8\xfd;1;;;;\r\nbot;2;;gateway\r\nbot;2;desk;device;" +
            keys + "\r\n");
  const Ran dry = run({"user", "import", "acme", "staff.csv", "--dry-run"});
  EXPECT_EQ(dry.out, "Would import 2 users and 2 devices.\n");
  EXPECT_TRUE(contains(dry.err, "\"Phone\" is ignored"));
  EXPECT_TRUE(users().empty());

  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(output_of({"user", "import", "acme", "staff.csv"}),
              "Imported 2 users and 2 devices.\n");
  }
  const nlohmann::json stored = users();
  ASSERT_EQ(stored.size(), 2);
  EXPECT_EQ(stored[0]["devices"].size(), 2);
  EXPECT_EQ(stored[1]["id"], "张三");
}

TEST_F(CliImport, OneBadLineKeepsOutAllTheRestWhoeverFindsIt) {
  std::string file = "user,custody\n";
  for (int i = 0; i < 1500; ++i) file += "user" + std::to_string(i) + "\n";
  const std::string too_long = std::string(200, 'x') + "\n";
  const std::string no_such_custody = "bot,cloud\n";
  EXPECT_TRUE(failed_saying(run({"user", "import", "acme", "-"}, file + too_long), "line 1502: "));
  EXPECT_TRUE(
      failed_saying(run({"user", "import", "acme", "-"}, file + no_such_custody), "line 1502: "));

  const Ran both =
      run({"user", "import", "acme", "-", "--json"}, file + too_long + no_such_custody);
  EXPECT_TRUE(failed_saying(both, "Nothing was imported. Mend 2 lines"));
  const nlohmann::json errors = nlohmann::json::parse(both.out).at("errors");
  EXPECT_EQ(errors.at(0).at("reason"), "BAD_NAME");
  EXPECT_EQ(errors.at(1).at("line"), 1503);
  EXPECT_TRUE(users().empty());

  const Ran lost = run({"user", "import", "nobody", "-"}, file);
  EXPECT_TRUE(failed_saying(lost, "UNKNOWN_TENANT"));
  EXPECT_EQ(std::ranges::count(lost.err, '\n'), 1);
}

}  // namespace
}  // namespace smgate::test
