#include "gateway/admin/login_throttle.h"
#include "tests/gateway/access/fixture.h"

namespace smgate::test {
namespace {

using namespace std::chrono_literals;

class AdminAccounts : public AdminRig {
 protected:
  std::string set_up(const std::string& code, const std::string& password = kPassword) {
    return attempt("SetUp", "code: '" + code + "' " + login("root", password), "");
  }
};

TEST_F(AdminAccounts, TheSetUpCodeSurvivesARestartAndAWeakPasswordAndWorksOnce) {
  const std::string code = must(api->set_up_code());
  reopen();
  EXPECT_EQ(get<v1::GetSetUpCodeResponse>("GetSetUpCode", "", operator_token).code(), code);
  EXPECT_TRUE(get<v1::GetSessionResponse>("GetSession", "", "").set_up_pending());
  EXPECT_EQ(set_up(""), "LOGIN_FAILED");
  EXPECT_EQ(set_up(code.substr(1)), "LOGIN_FAILED");
  EXPECT_EQ(set_up(code, "short"), "WEAK_PASSWORD");

  std::string typed = " " + code;
  std::erase(typed, '-');
  for (char& c : typed) c = static_cast<char>(std::tolower(c));
  EXPECT_EQ(set_up(typed), "OK");
  EXPECT_EQ(set_up(code), "ALREADY_SET_UP");
  const auto session = get<v1::GetSessionResponse>("GetSession", "", log_in("root"));
  EXPECT_FALSE(session.set_up_pending());
  EXPECT_EQ(session.session().account().roles_size(), 3);

  operate("DeleteAccount", "name: 'root'");
  EXPECT_EQ(set_up(code), "LOGIN_FAILED");
  EXPECT_EQ(set_up(must(api->set_up_code())), "OK");
}

TEST_F(AdminAccounts, RefusesWeakPasswordsAndBadAccounts) {
  const auto create = [&](const std::string& name, const std::string& password) {
    return attempt("CreateAccount", login(name, password) + " roles: 1", operator_token);
  };
  for (const std::string& weak :
       Texts{"", "nine char", "九个汉字还是不够长", "abababababa", "passwordpassword",
             "Administrator", std::string(257, 'x')}) {
    EXPECT_EQ(create("administrator", weak), "WEAK_PASSWORD") << weak;
  }
  EXPECT_EQ(create("", kPassword), "BAD_NAME");
  EXPECT_EQ(create("a\\nb", kPassword), "BAD_NAME");
  EXPECT_EQ(create(std::string(65, 'n'), kPassword), "BAD_NAME");
  EXPECT_EQ(attempt("CreateAccount", login("a"), operator_token), "BAD_REQUEST");
  EXPECT_EQ(attempt("CreateAccount", login("a") + " roles: 30", operator_token), "BAD_REQUEST");
  EXPECT_EQ(create("王", "十个汉字正好就够长了"), "OK");
  EXPECT_EQ(create("王", kPassword), "ACCOUNT_EXISTS");
}

TEST_F(AdminAccounts, ASessionSurvivesARestartButNotARestore) {
  const std::string code = must(api->set_up_code());
  reopen(/*restored=*/true);
  EXPECT_NE(must(api->set_up_code()), code);

  add_account("wang", "SYSTEM");
  const std::string token = log_in("wang");
  reopen();
  EXPECT_TRUE(is_in_force(token));
  api.reset();
  core.reset();
  overwrite_in_store(scratch.path(), "default", "epoch", "once mor");
  reopen();
  EXPECT_EQ(attempt("ListTenants", "", token), "TOKEN_EXPIRED");
  EXPECT_EQ(entries().back().action(), "StoreRestored");
  EXPECT_TRUE(is_in_force(log_in("wang")));
}

TEST_F(AdminAccounts, ASessionEndsWhenIdleAndAtItsLifetimeHoweverBusy) {
  add_account("wang", "AUDIT");
  const std::string idle = log_in("wang");
  const std::string busy = log_in("wang");
  for (int step = 1; step < 24; ++step) {
    pass(20min);
    ASSERT_TRUE(is_in_force(busy)) << step;
    if (step == 2) {
      EXPECT_FALSE(is_in_force(idle));
      reopen();
    }
  }
  pass(20min);
  EXPECT_FALSE(is_in_force(busy));
}

TEST_F(AdminAccounts, ChangesToAnAccountReachItsOpenSessions) {
  add_account("wang", "AUDIT");
  std::string token = log_in("wang");
  operate("UpdateAccount", "name: 'wang' roles: ADMIN_ROLE_SYSTEM");
  EXPECT_EQ(attempt("ListAudit", "", token), "NOT_ALLOWED");
  EXPECT_EQ(attempt("CreateTenant", "tenant { name: 'new' }", token), "OK");

  const std::string other = log_in("wang");
  EXPECT_EQ(attempt("LogOut", "", token), "OK");
  EXPECT_FALSE(is_in_force(token));
  EXPECT_TRUE(is_in_force(other));

  operate("UpdateAccount", "name: 'wang' disabled: true");
  EXPECT_EQ(attempt("LogIn", login("wang"), ""), "LOGIN_FAILED");
  operate("UpdateAccount", "name: 'wang' disabled: false");
  EXPECT_FALSE(is_in_force(other));

  token = log_in("wang");
  operate("DeleteAccount", "name: 'wang'");
  add_account("wang", "AUDIT");
  EXPECT_FALSE(is_in_force(token));
}

TEST_F(AdminAccounts, ChangingAPasswordNeedsTheOldOneAndEndsOtherSessions) {
  add_account("wang", "AUDIT");
  const std::string here = log_in("wang");
  const std::string there = log_in("wang");
  const std::string to = "' new_password: 'something else'";
  EXPECT_EQ(attempt("ChangePassword", "old_password: 'a guess" + to, here), "BAD_PASSWORD");
  EXPECT_EQ(attempt("ChangePassword", "old_password: '" + kPassword + to, here), "OK");
  EXPECT_TRUE(is_in_force(here));
  EXPECT_FALSE(is_in_force(there));
  EXPECT_EQ(attempt("LogIn", login("wang"), ""), "LOGIN_FAILED");
  EXPECT_EQ(attempt("LogIn", login("wang", "something else"), ""), "OK");
}

TEST_F(AdminAccounts, NobodyChangesTheirOwnAccountOrCrossesIntoAnotherRolesSettings) {
  add_account("security", "SECURITY");
  add_account("system", "SYSTEM");
  const std::string security = log_in("security");
  const std::string system = log_in("system");
  EXPECT_EQ(attempt("UpdateAccount", "name: 'security' roles: [1, 2, 3]", security), "NOT_ALLOWED");
  EXPECT_EQ(attempt("ResetPassword", login("security"), security), "NOT_ALLOWED");
  EXPECT_EQ(attempt("DeleteAccount", "name: 'security'", security), "NOT_ALLOWED");

  EXPECT_EQ(attempt("CreateTenant", "tenant { name: 'x' gateway_custody: true }", system),
            "NOT_ALLOWED");
  for (const auto& [change, owner, other] :
       {std::tuple{"gateway_custody: false", security, system},
        std::tuple{"weight: 2", system, security},
        std::tuple{"limits { max_stored_bytes: 0 }", system, security}}) {
    EXPECT_EQ(attempt("UpdateTenant", "name: 'acme' " + std::string(change), other), "NOT_ALLOWED");
    EXPECT_EQ(attempt("UpdateTenant", "name: 'acme' " + std::string(change), owner), "OK");
  }
}

TEST_F(AdminAccounts, AGuesserIsLockedOutButNotTheOwnerAndTheHostCanLiftIt) {
  add_account("wang", "AUDIT");
  for (int guess = 0; guess < 9; ++guess) {
    pass(guess < 5 ? 0min : 15min);  // So the last wait outlasts the slowest run of this test.
    EXPECT_EQ(attempt("LogIn", login("wang", "a guess"), ""), "LOGIN_FAILED");
  }
  const auto locked = call("LogIn", login("wang"), "");
  ASSERT_TRUE(failed_with(locked, reason::kRateLimited));
  EXPECT_GT(locked.error().retry_after, 1min);
  EXPECT_EQ(services().context.counters.failed_admin_logins, 10U);

  source = "192.0.2.2";
  const std::string elsewhere = log_in("wang");
  source = "192.0.2.1";
  operate("ResetPassword", login("wang", "a new password"));
  EXPECT_FALSE(is_in_force(elsewhere));
  EXPECT_EQ(attempt("LogIn", login("wang", "a new password"), ""), "OK");
}

TEST_F(AdminAccounts, WaitingStrangersAreBoundedAndKeepNoAdministratorOut) {
  const gateway::Method& method = *api->table().find("smgate.v1.AdminService/DeleteTenant");
  std::atomic<int> turned_away = 0;
  std::atomic<int> refused = 0;
  const auto knock = [&](const std::string& from, int times) {
    while (times-- > 0) {
      api->call(method, {.source = from}, [&](const Result<gateway::AdminApi::Response>& answer) {
        ++(answer.error().is(reason::kOverloaded) ? turned_away : refused);
      });
    }
    return turned_away.load();
  };
  {
    const std::scoped_lock stalled(disk.stall);  // So the first one's entry holds up the rest.
    EXPECT_EQ(knock("192.0.2.1", 20), 8);
    for (const char* from : {"192.0.2.2", "192.0.2.3", "192.0.2.4"}) EXPECT_EQ(knock(from, 12), 8);
    EXPECT_EQ(knock("192.0.2.5", 1), 9);
    EXPECT_EQ(attempt("GetStats", "", operator_token), "OK");
  }
  api->close();
  EXPECT_EQ(refused, 48);
  EXPECT_EQ(attempt("GetStats", "", operator_token), "SHUTTING_DOWN");
}

TEST(LoginThrottling, CountsAgainstANameAnAddressAndAnIpv6Network) {
  Time now = from_unix_ms(1'800'000'000'000);
  gateway::LoginThrottle throttle([&] { return now; });
  const auto wait = [&](const std::string& name, const std::string& source) {
    const Status admitted = throttle.admit(name, source);
    return admitted ? 0ms : admitted.error().retry_after;
  };
  for (int i = 0; i < 5; ++i) throttle.fail("a", "2001:db8::" + std::to_string(i + 1));
  EXPECT_EQ(wait("a", "2001:db8::ffff"), 30s);
  EXPECT_EQ(wait("a", "2001:db8:1::1"), 0s);
  EXPECT_EQ(wait("b", "2001:db8::1"), 0s);
  throttle.fail("a", "2001:db8::1");
  EXPECT_EQ(wait("a", "2001:db8::1"), 60s);
  now -= 24h;
  EXPECT_EQ(wait("a", "2001:db8::1"), 60s) << "a clock that is set back adds nothing";
  now += 60s;
  EXPECT_EQ(wait("a", "2001:db8::1"), 0s);

  for (int i = 0; i < 20; ++i) throttle.fail("name" + std::to_string(i), "192.0.2.1");
  EXPECT_EQ(wait("another", "192.0.2.1"), 30s);
  for (int i = 0; i < 60; ++i) throttle.fail("c", "198.51.100." + std::to_string(i));
  EXPECT_EQ(wait("c", "203.0.113.1"), 60s);
}

TEST_F(AdminAccounts, NoNameOrPasswordIsOnDiskInTheClear) {
  add_account("a telling name", "AUDIT");
  const std::string token = log_in("a telling name");
  api.reset();
  core.reset();
  std::string stored;
  edit_in_store(scratch.path(), "default", [&](const std::string& value) { stored += value; });
  ASSERT_GT(stored.size(), 1000U);
  for (const std::string& text : Texts{"telling", kPassword, "argon2", token, "CreateAccount"}) {
    EXPECT_EQ(stored.find(text), std::string::npos) << text;
  }
}

using TenantsPage = AdminRig;

TEST_F(TenantsPage, ShowsUsageAgainstTheLimitsInForce) {
  add_held_device("bot");
  revoke(add_phone("ann", "lost").address);
  send(ann, "bo", "one");
  send(ann, "bo", "two");
  send(ann, "bot", "three");
  operate("UpdateTenant", "name: 'acme' limits { max_mailbox_depth: 7 }");
  const auto acme = get<v1::GetTenantResponse>("GetTenant", "name: 'acme'", operator_token);
  EXPECT_EQ(acme.limits_in_force().max_mailbox_depth(), 7U);
  EXPECT_EQ(acme.limits_in_force().max_stored_bytes(), config.limits.max_stored_bytes);
  v1::TenantUsage usage = acme.usage();
  EXPECT_GT(usage.stored_bytes(), 0U);
  EXPECT_GT(usage.bytes(), 0U);
  usage.clear_stored_bytes();
  usage.clear_bytes();
  EXPECT_EQ(
      usage.ShortDebugString(),
      "waiting_messages: 3 deepest_mailbox: 2 users: 3 devices: 3 held_devices: 1 messages: 3");
}

TEST_F(TenantsPage, SearchesTenantsUsersAndDevicesAPageAtATime) {
  for (const char* name : {"Globex", "zebex"}) add_tenant(name);
  auto tenants =
      get<v1::ListTenantsResponse>("ListTenants", "search: 'BEX' page_size: 1", operator_token);
  ASSERT_EQ(tenants.tenants_size(), 1);
  EXPECT_EQ(tenants.tenants(0).name(), "Globex");
  tenants = get<v1::ListTenantsResponse>(
      "ListTenants", "search: 'BEX' page_token: '" + tenants.next_page_token() + "'",
      operator_token);
  ASSERT_EQ(tenants.tenants_size(), 1);
  EXPECT_EQ(tenants.tenants(0).name(), "zebex");

  add_phone("cy", "Annex");
  operate("CreateInvitation", "device { user: 'cy' device: 'tablet' }");
  operate("CreateInvitation", "device { user: 'bo' device: 'tablet' }");
  const auto users = get<v1::ListUsersResponse>("ListUsers", "search: 'aNN'", operator_token);
  ASSERT_EQ(users.users_size(), 2);
  EXPECT_EQ(users.users(1).id(), "cy");
  ASSERT_EQ(users.invitations_size(), 1);
  EXPECT_EQ(users.invitations(0).device().user(), "cy");
  pass(std::chrono::days(8));
  EXPECT_EQ(get<v1::ListUsersResponse>("ListUsers", "", operator_token).invitations_size(), 0);
}

}  // namespace
}  // namespace smgate::test
