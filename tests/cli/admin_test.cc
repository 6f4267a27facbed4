// Managing users, groups, archives and tenants.

#include "tests/cli/terminals.h"

namespace smgate::test {
namespace {

using CliAdmin = TwoTerminals;

TEST_F(CliAdmin, AGroupIsMadeWrittenToChangedAndDeleted) {
  output_of({"group", "create", "acme", "team", "alice"});
  EXPECT_TRUE(failed_saying(run({"group", "create", "acme", "team"}), "exists"));
  EXPECT_TRUE(contains(output_of({"group", "add", "acme", "team", "bob"}), "2 members"));
  const Words write{"send", "--as", "alice", "--group", "team", "hello"};
  output_of(write);
  EXPECT_TRUE(contains(output_of({"recv", "--as", "bob", "--once"}), "alice/main in team: hello"));

  output_of({"enrol", "tablet"}, output_of({"user", "invite", "acme", "bob", "tablet"}));
  EXPECT_TRUE(failed_saying(run(write), "smgate trust --as alice --group team"));
  EXPECT_TRUE(
      contains(run({"trust", "--as", "alice", "--group", "team"}, "y\n").err, "bob/tablet is new"));
  output_of(write);

  EXPECT_TRUE(failed_saying(run({"group", "remove", "acme", "team", "bbo"}), "UNKNOWN_USER"));
  output_of({"group", "remove", "acme", "team", "alice"});
  EXPECT_TRUE(failed_saying(run({"group", "delete", "acme", "team"}), "--yes"));
  EXPECT_EQ(json::parse(output_of({"group", "list", "acme", "--json"}))[0]["members"], json{"bob"});
  output_of({"group", "delete", "acme", "team"}, "y\n");
  EXPECT_EQ(output_of({"group", "list", "acme", "--json"}), "[]\n");
}

TEST_F(CliAdmin, AUserIsSuspendedResumedAndDeletedOnlyWhenThatIsMeant) {
  EXPECT_TRUE(failed_saying(run({"user", "suspend", "acme", "zoe", "alice"}), "UNKNOWN_USER"));
  EXPECT_TRUE(contains(output_of({"user", "list", "acme"}), "suspended"));
  EXPECT_TRUE(failed_saying(send({"hi"}), "SUSPENDED"));
  output_of({"user", "resume", "acme", "alice"});

  EXPECT_TRUE(failed_saying(run({"user", "delete", "acme", "alice"}, "n\n"), "NOT_CONFIRMED"));
  EXPECT_TRUE(failed_saying(run({"user", "delete", "acme", "alice", "zoe", "--yes"}), "zoe"));
  EXPECT_EQ(send({"farewell"}).status, 0);
  output_of({"user", "delete", "acme", "alice", "--yes"});
  EXPECT_FALSE(contains(output_of({"user", "list", "acme"}), "alice"));
  EXPECT_EQ(output_of({"recv", "--as", "bob", "--once", "--raw"}), "farewell");
}

TEST_F(CliAdmin, AnArchiveReadsOnceTheAdministratorTheSenderAndItsOwnerHaveAllAgreed) {
  output_of({"enrol", "vault"}, output_of({"user", "add", "acme", "vault"}));
  EXPECT_TRUE(failed_saying(run({"user", "archive", "acme", "vault", "main"}), "NOT_CONFIRMED"));
  EXPECT_EQ(send({"before"}).status, 0);
  output_of({"user", "archive", "acme", "vault", "main", "--yes"});
  EXPECT_TRUE(contains(output_of({"user", "list", "acme"}), "in use, archive"));

  EXPECT_TRUE(failed_saying(send({"stopped"}), "smgate trust --as alice --archives"));
  EXPECT_TRUE(failed_saying(run({"trust", "--as", "alice", "--archives"}), "vault/main is a new"));
  output_of({"trust", "--as", "alice", "--archives", "--yes"});
  EXPECT_EQ(send({"after"}).status, 0);

  EXPECT_TRUE(failed_saying(run({"recv", "--as", "vault", "--once"}), "--archive"));
  const json copy =
      json::parse(output_of({"recv", "--as", "vault", "--once", "--archive", "--json"}));
  EXPECT_EQ(copy["text"], "after");
  EXPECT_EQ(copy["role"], "archive");
  output_of({"user", "archive", "acme", "vault", "main", "--off", "--yes"});
  EXPECT_FALSE(contains(output_of({"user", "list", "acme"}), "archive"));
}

TEST_F(CliAdmin, KeysAreRotatedByWhoeverHoldsThemAndNobodyIsAsked) {
  EXPECT_EQ(send({"one"}).status, 0);
  EXPECT_EQ(json::parse(output_of({"rotate", "--as", "bob", "--json"}))["key_version"], 2);
  EXPECT_TRUE(contains(output_of({"trust", "--as", "alice", "bob"}), "have not changed"));
  EXPECT_EQ(send({"two"}).status, 0);
  EXPECT_EQ(output_of({"recv", "--as", "bob", "--once", "--raw"}), "onetwo");

  output_of({"user", "add", "acme", "bot", "--custody", "gateway"});
  const json bot = json::parse(output_of({"user", "rotate", "acme", "bot", "main", "--json"}));
  EXPECT_EQ(bot["devices"][0]["signing_keys"].size(), 2);
  EXPECT_TRUE(failed_saying(run({"user", "rotate", "acme", "bob", "main"}), "smgate rotate --as"));
}

TEST_F(CliAdmin, AnUpdateChangesOnlyTheSettingsThatItNames) {
  output_of({"tenant", "create", "globex", "--weight", "3", "--retention", "12h"});
  EXPECT_TRUE(contains(output_of({"tenant", "update", "globex", "--max-stored-bytes", "50GiB"}),
                       "no               3       max-stored-bytes=50GiB retention=12h\n"));
  EXPECT_TRUE(
      contains(output_of({"tenant", "update", "globex", "--retention", "0", "--gateway-custody"}),
               "allowed          3       max-stored-bytes=50GiB\n"));
  const json acme = json::parse(output_of(
      {"tenant", "update", "acme", "--no-gateway-custody", "--max-mailbox-depth", "1", "--json"}));
  EXPECT_EQ(acme["gateway_custody"], false);
  EXPECT_EQ(send({"fits"}).status, 0);
  EXPECT_TRUE(failed_saying(send({"does not"}), "MAILBOX_FULL"));
}

TEST_F(CliAdmin, ATenantIsDeletedOnlyWhenThatIsMeant) {
  EXPECT_TRUE(failed_saying(run({"tenant", "delete", "acme"}), "2 users"));
  EXPECT_EQ(send({"still here"}).status, 0);
  output_of({"tenant", "delete", "acme", "--yes"});
  EXPECT_EQ(output_of({"tenant", "list", "--json"}), "[]\n");
  EXPECT_TRUE(failed_saying(run({"tenant", "delete", "acme"}), "UNKNOWN_TENANT"));
}

TEST_F(CliAdmin, ATokenHasTheCryptoScopeOnlyIfThatIsAskedFor) {
  const auto scopes_with = [&](Words more) -> json {
    more.insert(more.begin(), {"tenant", "token", "create", "acme", "--json", "--out"});
    return json::parse(output_of(more))["scopes"];
  };
  EXPECT_EQ(scopes_with({"a.json"}), (json{"SCOPE_DIRECTORY", "SCOPE_SUBMIT", "SCOPE_READ"}));
  EXPECT_EQ(scopes_with({"b.json", "--scope", "crypto"}), json{"SCOPE_CRYPTO"});
}

}  // namespace
}  // namespace smgate::test
