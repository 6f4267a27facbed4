#include <gmock/gmock.h>

#include <csignal>
#include <regex>
#include <set>

#include "base/file.h"
#include "sdk/cpp/credential.h"
#include "smgate/v1/access.pb.h"
#include "tests/gateway/access/web_client.h"
#include "tests/support/shell.h"

#include "tests/support/results.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

using nlohmann::json;

class AdminJson : public testing::Test, public Shell {
 protected:
  /// Runs one of the operator's commands.
  Ran command(Words words, const std::string& input = {}) {
    words.insert(words.end(), {"--data", gateway.data_dir()});
    return run(words, input);
  }

  Browser logged_in(const std::string& role) {
    const Ran added = command({"account", "add", role, "--role", role, "--json"});
    Browser browser(gateway);
    EXPECT_EQ(browser.log_in(role, json::parse(added.out)["password"]).status, 200);
    return browser;
  }

  Browser as_operator() {
    Browser browser(gateway);
    browser.headers["Authorization"] = "Bearer " + gateway.operator_credential().token();
    return browser;
  }

  GatewayProcess gateway;
};

/// The first group of each match.
Words matches(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  Words found;
  for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at) {
    found.push_back((*at)[1]);
  }
  return found;
}

/// Every unary method of the admin address, as "Service/Method".
Words admin_methods() {
  const std::set<std::string> for_tenants{"AttachmentService", "CryptoService", "LoginService",
                                          "RelayService"};
  Words methods;
  for (const auto& file : std::filesystem::directory_iterator(source_dir() / "proto/smgate/v1")) {
    std::string service;
    for (const std::string& name : matches(must(read_file(file)), R"(\n(?:service|  rpc) (\w+))")) {
      if (name.ends_with("Service")) {
        service = name + "/";
      } else if (!for_tenants.contains(service.substr(0, service.size() - 1)) &&
                 name != "WatchDirectory") {
        methods.push_back(service + name);
      }
    }
  }
  return methods;
}

// A caller's role is checked before its request, so one that does not parse shows who is let in
// and does nothing.
TEST_F(AdminJson, EveryMethodHasARowAndTakesExactlyTheRolesThatTheManualSays) {
  const std::string manual = must(read_file(source_dir() / "docs/admin-api.md"));
  const Words rows = matches(manual, R"(\n(\| [a-z, ]+ \| (?:yes|no) \|[^\n]*))");
  const std::map<std::string, Browser> callers{{"system", logged_in("system")},
                                               {"security", logged_in("security")},
                                               {"audit", logged_in("audit")}};
  const Words methods = admin_methods();
  ASSERT_GT(methods.size(), 50U);
  for (const std::string& method : methods) {
    SCOPED_TRACE(method);
    const std::string name = method.substr(method.find('/') + 1);
    const auto row = std::ranges::find_if(
        rows, [&](const std::string& one) { return contains(one, "`" + name + "`"); });
    ASSERT_NE(row, rows.end()) << "docs/admin-api.md does not list it";
    const std::string roles = row->substr(0, row->find('|', 1));
    const bool open = contains(roles, "anyone");

    EXPECT_EQ(Browser(gateway).call(method, "[").outcome(), open ? "BAD_REQUEST" : "BAD_TOKEN");
    for (const auto& [role, browser] : callers) {
      const bool allowed = open || contains(roles, role);
      EXPECT_EQ(browser.call(method, "[").outcome(), allowed ? "BAD_REQUEST" : "NOT_ALLOWED")
          << role;
    }
    EXPECT_EQ(as_operator().call(method, "[").outcome(), "BAD_REQUEST");
    if (open) continue;
    const json last = as_operator().call("AuditService/ListAudit", R"({"page_size":1})").json();
    const json& entry = last["entries"][0];
    EXPECT_EQ(entry["action"] == name && entry["actor_kind"] == "ACTOR_KIND_OPERATOR",
              static_cast<bool>(contains(*row, "| yes |")));
  }
}

TEST_F(AdminJson, ASessionLivesInASecureCookieAndNeedsItsCsrfTokenAndItsOrigin) {
  const Browser other = logged_in("audit");
  command({"account", "add", "wang", "--role", "system", "--password-file", "-"},
          "a good password\n");
  Browser browser(gateway);
  const WebResponse login = browser.log_in("wang", "a good password");
  EXPECT_THAT(
      login.header("Set-Cookie"),
      testing::MatchesRegex("__Host-smgate=[^;]+; Path=/; Secure; HttpOnly; SameSite=Strict"));
  EXPECT_EQ(login.json()["token"], "");

  const auto create_with = [&](const std::string& header, const std::string& value) {
    Browser changed = browser;
    changed.headers[header] = value;
    return changed.call("AdminService/CreateTenant", R"({"tenant":{"name":"acme"}})").outcome();
  };
  EXPECT_EQ(create_with("X-CSRF-Token", ""), "CROSS_SITE");
  EXPECT_EQ(create_with("X-CSRF-Token", other.headers.at("X-CSRF-Token")), "CROSS_SITE");
  EXPECT_EQ(create_with("Origin", "https://elsewhere.example"), "CROSS_SITE");
  EXPECT_EQ(create_with("Sec-Fetch-Site", "same-site"), "CROSS_SITE");
  EXPECT_EQ(create_with("Content-Type", "text/plain"), "BAD_REQUEST");
  EXPECT_EQ(create_with("Cookie", "__Host-smgate=" + gateway.operator_credential().token()),
            "TOKEN_EXPIRED");
  EXPECT_EQ(create_with("Origin", "https://" + gateway.admin_address()), "OK");

  Browser reloaded = browser;
  reloaded.headers.erase("X-CSRF-Token");
  EXPECT_EQ(reloaded.call("AccessService/GetSession").json()["session"], login.json()["session"]);
  EXPECT_TRUE(contains(browser.call("AccessService/LogOut").header("Set-Cookie"), "Max-Age=0"));
  EXPECT_EQ(browser.call("AdminService/ListTenants").status, 401);
}

TEST_F(AdminJson, NamesItsTenantInAHeaderAndExplainsBadRequests) {
  gateway.add_tenant("北辰 100%");
  Browser browser = as_operator();
  const std::string put = R"({"users":[{"id":"<b>"}]})";
  EXPECT_EQ(browser.call("DirectoryService/PutUsers", put).outcome(), "BAD_NAME");
  browser.headers["Smgate-Tenant"] = "100%";
  EXPECT_EQ(browser.call("DirectoryService/PutUsers", put).outcome(), "BAD_REQUEST");
  browser.headers["Smgate-Tenant"] = "%E5%8C%97%e8%be%b0%20100%25";
  EXPECT_EQ(browser.call("DirectoryService/PutUsers", put).json()["results"][0]["user"]["id"],
            "<b>");

  EXPECT_TRUE(
      contains(browser.call("AdminService/ListTenants", R"({"serach":""})").body, "serach"));
  for (const std::string& body : Words{"{\"search\":\"\xff\"}", std::string(5000, '['), "7"}) {
    EXPECT_EQ(browser.call("AdminService/ListTenants", body).outcome(), "BAD_REQUEST");
  }
  EXPECT_EQ(browser.call("RelayService/GetLimits").outcome(), "UNKNOWN_METHOD");
  EXPECT_EQ(browser.call("AdminService/GetTenant", R"({"name":"x"})").status, 404);
}

TEST_F(AdminJson, AnAccountHasTheSameRolesOverGrpc) {
  v1::LogInRequest login;
  login.set_name("wang");
  login.set_password("a good password");
  command({"account", "add", "wang", "--role", "audit", "--password-file", "-"}, login.password());
  v1::Credential credential = gateway.operator_credential();
  credential.clear_token();
  credential.set_token(must(sdk::Operator(credential).call<v1::LogInResponse>(login)).token());
  const sdk::Operator wang(credential);
  EXPECT_TRUE(failed_with(wang.delete_tenant("acme"), reason::kNotAllowed));
  const v1::AuditEntry last =
      must(wang.call<v1::ListAuditResponse>(v1::ListAuditRequest())).entries(0);
  EXPECT_EQ(last.actor() + " " + last.source() + " " + last.action() + " " + last.tenant(),
            "wang 127.0.0.1 DeleteTenant acme");
}

TEST_F(AdminJson, TheHostSetsUpResetsAPasswordAndReadsTheLog) {
  const std::string code = command({"account", "setup-code"}).out;
  EXPECT_TRUE(contains(must(read_file(gateway.data_dir() / "../gateway.out")), "code: " + code));
  Browser browser(gateway);
  const json set_up{{"code", code}, {"name", "=root"}, {"password", "soon forgotten"}};
  EXPECT_EQ(browser.call("AccessService/SetUp", set_up.dump()).outcome(), "OK");
  EXPECT_TRUE(failed_saying(command({"account", "setup-code"}), "ALREADY_SET_UP"));

  const std::string password =
      matches(command({"account", "reset-password", "=root"}).out, R"(\n(\w+)\n)").at(0);
  EXPECT_EQ(browser.log_in("=root", "soon forgotten").outcome(), "LOGIN_FAILED");
  EXPECT_EQ(browser.log_in("=root", password).outcome(), "OK");
  EXPECT_TRUE(failed_saying(command({"account", "reset-password", "nobody"}), "UNKNOWN_ACCOUNT"));
  command({"account", "update", "=root", "--role", "audit,system", "--disable"});
  EXPECT_THAT(command({"account", "list"}).out,
              testing::ContainsRegex("=root +system,audit +disabled"));
  EXPECT_TRUE(failed_saying(command({"account", "delete", "=root"}), "NOT_CONFIRMED"));
  EXPECT_EQ(command({"account", "delete", "=root", "--yes"}).status, 0);
  EXPECT_EQ(command({"account", "list", "--json"}).out, "[]\n");

  EXPECT_TRUE(
      contains(command({"audit", "list", "--failed", "--since", "1d"}).out, "(stranger as =root)"));
  EXPECT_EQ(json::parse(command({"audit", "list", "--limit", "2", "--json"}).out).size(), 2U);
  EXPECT_TRUE(
      contains(command({"audit", "export", "--actor", "=root"}).out, ",account,\"'=root\","));
  const std::string anchor = matches(command({"audit", "verify"}).out, R"(\n(\d+:\w+)\n)").at(0);
  EXPECT_EQ(command({"audit", "verify", "--anchor", anchor}).status, 0);
  EXPECT_TRUE(failed_saying(command({"audit", "verify", "--anchor", "9" + anchor}), "is missing"));
  EXPECT_TRUE(failed_saying(command({"audit", "verify", "--anchor", "7"}), "SEQUENCE:MAC"));
  for (const std::string& secret : {password, code.substr(0, 9)}) {
    EXPECT_FALSE(contains(gateway.log(), secret));
  }
}

TEST(DemoKeep, StaysUpUnderTrafficWithALoginUntilItIsInterrupted) {
  Shell shell;
  shell.write("note", "hello");
  Job demo = shell.start({"demo", "--keep", "--json", "note"});
  demo.await_output("}\n");
  const json report = json::parse(demo.output());
  const v1::Credential credential =
      must(sdk::read_credential(report["data"].get<std::string>() + "/operator.json"));
  EXPECT_EQ(report["console"], "https://" + credential.contact().addresses(0) + "/");

  const sdk::Operator admin(credential);
  v1::LogInRequest login;
  login.set_name(report["name"].get<std::string>());
  login.set_password(report["password"].get<std::string>());
  EXPECT_EQ(must(admin.call<v1::LogInResponse>(login)).session().account().roles_size(), 3);
  const uint64_t before = must(admin.stats()).acknowledged();
  await([&] { return must(admin.stats()).acknowledged() > before + 50; });

  demo.process().signal(SIGINT);
  EXPECT_EQ(demo.finish().status, 128 + SIGINT);
  EXPECT_TRUE(std::filesystem::is_empty(shell.temporary()));
}

}  // namespace
}  // namespace smgate::test
