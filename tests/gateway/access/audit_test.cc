#include <gmock/gmock.h>

#include "gateway/audit/audit_desk.h"
#include "tests/gateway/access/fixture.h"

namespace smgate::test {
namespace {

using gateway::kAuditLog;
using gateway::RecordKind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class AuditChain : public AdminRig {
 protected:
  gateway::RecordStore& records() { return services().context.store.records(); }

  /// As another gateway on the same store has it.
  gateway::AuditLog another_log() {
    const gateway::Context& context = services().context;
    return {engine, context.store, master_key, context.counters, context.now};
  }

  static v1::AuditEntry entry_of(const std::string& action) {
    v1::AuditEntry entry;
    entry.set_action(action);
    return entry;
  }

  void act(int times) {
    for (int i = 0; i < times; ++i) operate("UpdateTenant", "name: 'acme' weight: 2");
  }

  Bytes sealed(RecordKind kind, uint64_t id) {
    Bytes found;
    must(records().scan_range(kAuditLog, kind, id, 1, [&](uint64_t /*id*/, ByteView value) {
      found = value.copy();
      return Status();
    }));
    return found;
  }

  void tamper(const std::vector<gateway::RecordChange>& changes) {
    must(records().write(kAuditLog, must(records().version(kAuditLog)), changes));
  }

  v1::VerifyAuditResponse verify(const v1::AuditAnchor& anchor = {}) {
    return get<v1::VerifyAuditResponse>(
        "VerifyAudit", "anchor { " + anchor.ShortDebugString() + " }", operator_token);
  }

  std::string csv(const std::string& filter = {}) {
    std::string text;
    std::string token;
    do {
      const auto part = get<v1::ExportAuditResponse>(
          "ExportAudit", "filter { " + filter + " } page_token: '" + token + "'", operator_token);
      text += part.csv();
      token = part.next_page_token();
    } while (!token.empty());
    return text;
  }
};

TEST_F(AuditChain, RecordsActionsRefusalsAndFailedLoginsButNoReadAndNoSecret) {
  const std::string code = must(api->set_up_code());
  attempt("SetUp", "code: 'a wrong code'", "");
  attempt("SetUp", "code: '" + code + "' " + login("root"), "");
  add_account("wang", "SYSTEM");
  attempt("LogIn", login("wang", "a wrong guess"), "");
  attempt("LogIn", login(kPassword, "wang"), "");
  const std::string token = log_in("wang");
  attempt("ListTenants", "", token);
  attempt("ListTenants", "", "a wrong token");
  attempt("DeleteTenant", "name: 'acme'", "");
  attempt("CreateTenant", "tenant { name: 'acme' }", token);
  attempt("ListTokens", "tenant: 'acme'", token);
  attempt("ResetPassword", login("root", "a wrong reset"), token);
  attempt("ChangePassword", "old_password: '" + kPassword + "' new_password: 'a wrong turn'",
          token);
  const auto made =
      get<v1::CreateTokenResponse>("CreateToken", "tenant: 'acme' scopes: 1", operator_token);
  operate("SuspendUsers", "ids: ['ann', 'nobody']");
  operate("ResumeUsers", "ids: 'nobody'");

  EXPECT_THAT(
      summaries(),
      ElementsAre(" SetUp LOGIN_FAILED", "root SetUp OK", " CreateAccount OK",
                  "wang LogIn LOGIN_FAILED", " LogIn LOGIN_FAILED", "wang LogIn OK",
                  " ListTenants BAD_TOKEN", " DeleteTenant BAD_TOKEN",
                  "wang CreateTenant TENANT_EXISTS", "wang ListTokens NOT_ALLOWED",
                  "wang ResetPassword NOT_ALLOWED", "wang ChangePassword OK", " CreateToken OK",
                  " SuspendUsers PARTLY_FAILED", " ResumeUsers UNKNOWN_USER"));
  const v1::AuditEntry suspension = entries("action: 'SuspendUsers'").at(0);
  EXPECT_EQ(suspension.actor_kind(), v1::ACTOR_KIND_OPERATOR);
  EXPECT_EQ(suspension.source(), source);
  EXPECT_EQ(suspension.tenant(), "acme");
  EXPECT_EQ(suspension.detail(), R"({"ids":["ann","nobody"]})");
  EXPECT_EQ(entries("action: 'CreateAccount'").at(0).tenant(), "");
  const std::string all = csv();
  for (const std::string& secret :
       Texts{code, kPassword, "a wrong", token, operator_token, made.credential().token()}) {
    EXPECT_THAT(all, Not(HasSubstr(secret)));
  }
  EXPECT_TRUE(verify().intact());
}

TEST_F(AuditChain, AnActionThatCannotBeRecordedIsNotDone) {
  bool ran = false;
  gateway::AuditLog log = another_log();
  disk.fail_syncs = true;
  const Status recorded = log.record(entry_of("Anything"), [&](v1::AuditEntry& /*entry*/) {
    ran = true;
    return Status();
  });
  EXPECT_TRUE(failed_with(recorded, reason::kStoreFailed));
  EXPECT_FALSE(ran);
  EXPECT_EQ(attempt("GetSetUpCode", "", operator_token), "STORE_FAILED");
  EXPECT_EQ(faults("audit_failed"), 2U);
  disk.fail_syncs = false;
}

TEST_F(AuditChain, AnActionWhoseEndIsNotRecordedIsEnteredAsStarted) {
  gateway::AuditLog log = another_log();
  must(log.record(entry_of("Crash"), [&](v1::AuditEntry& /*entry*/) {
    EXPECT_THAT(summaries(), ElementsAre());
    another_log().recover();
    return Status();
  }));
  must(log.record(entry_of("Dawdle"), [&](v1::AuditEntry& /*entry*/) {
    pass(std::chrono::minutes(2));
    EXPECT_EQ(summaries().back(), " Dawdle STARTED");
    return Status();
  }));
  EXPECT_THAT(summaries(),
              ElementsAre(" Crash STARTED", " Crash OK", " Dawdle STARTED", " Dawdle OK"));
}

TEST_F(AuditChain, SeveralGatewaysWriteOneChain) {
  constexpr size_t kEach = 20;
  {
    std::vector<std::jthread> gateways;
    for (const char* name : {"one", "two", "three"}) {
      gateways.emplace_back([&, name] {
        gateway::AuditLog log = another_log();
        for (size_t i = 0; i < kEach; ++i) {
          EXPECT_TRUE(succeeded(log.record(entry_of(name), [](auto&) { return Status(); })));
        }
      });
    }
  }
  for (const std::string name : {"one", "two", "three"}) {
    EXPECT_EQ(std::ranges::count(summaries(), " " + name + " OK"), kEach);
  }
  EXPECT_TRUE(verify().intact());
}

TEST_F(AuditChain, VerificationNamesAnEntryThatIsMissingDamagedOrMoved) {
  act(4);
  const Bytes second = sealed(RecordKind::kAuditEntry, 2);
  for (const auto& value :
       std::vector<std::optional<Bytes>>{{}, second + "x", sealed(RecordKind::kAuditEntry, 3)}) {
    tamper({{RecordKind::kAuditEntry, 2, value}});
    const v1::VerifyAuditResponse result = verify();
    EXPECT_FALSE(result.intact());
    EXPECT_EQ(result.first_broken_sequence(), 2U);
    EXPECT_EQ(result.broken(), 1U);
    EXPECT_EQ(summaries().at(1), "  DAMAGED");
    EXPECT_EQ(summaries().at(2), " UpdateTenant OK");
  }
  tamper({{RecordKind::kAuditEntry, 2, second}});
  EXPECT_TRUE(verify().intact());
}

TEST_F(AuditChain, TheMacCoversEveryFieldEvenOfAnEntryThatIsProperlySealed) {
  act(2);
  const v1::AuditEntry first = entries().front();
  for (const char* change :
       {"sequence: 9", "time_ms: 9", "actor_kind: 1", "actor: 'x'", "source: 'x'", "action: 'x'",
        "tenant: 'x'", "detail: 'x'", "outcome: 'x'", "count: 9"}) {
    v1::AuditEntry changed;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(change, &changed));
    v1::AuditEntry forged = first;
    forged.MergeFrom(changed);
    gateway::Vault vault(engine, records(), kAuditLog, master_key);
    must(vault.open());
    must(vault.write({RecordKind::kAuditEntry, 1, forged.SerializeAsString()}));
    EXPECT_THAT(verify().problem(), HasSubstr("Entry 1 has been changed")) << change;
  }
}

TEST_F(AuditChain, CuttingOffTheEndIsShownEvenIfTheHeadGoesToo) {
  act(3);
  tamper({{RecordKind::kAuditEntry, 3, std::nullopt}, {RecordKind::kAuditHead, 1, std::nullopt}});
  reopen();
  act(1);
  EXPECT_EQ(verify().first_broken_sequence(), 3U);
  EXPECT_EQ(summaries().at(1), " UpdateTenant OK");
}

TEST_F(AuditChain, PuttingBackAnOldHeadIsShownByARunningGateway) {
  act(1);
  const Bytes head = sealed(RecordKind::kAuditHead, 1);
  act(1);
  tamper({{RecordKind::kAuditEntry, 2, std::nullopt}, {RecordKind::kAuditHead, 1, head}});
  EXPECT_EQ(verify().first_broken_sequence(), 2U);
}

TEST_F(AuditChain, PuttingBackAnOldHeadWhileStoppedIsShownByAnAnchor) {
  act(1);
  const Bytes head = sealed(RecordKind::kAuditHead, 1);
  act(1);
  const v1::AuditAnchor anchor = verify().head();
  EXPECT_TRUE(verify(anchor).intact());
  tamper({{RecordKind::kAuditEntry, 2, std::nullopt},
          {RecordKind::kAuditEntry, 3, std::nullopt},
          {RecordKind::kAuditEntry, 4, std::nullopt},
          {RecordKind::kAuditHead, 1, head}});
  reopen();
  EXPECT_THAT(verify(anchor).problem(), HasSubstr("once had 2"));
  EXPECT_THAT(verify(anchor).problem(), HasSubstr("Entry 2 is not the one that the anchor names"));
}

TEST_F(AuditChain, AFloodOfStrangersIsCountedInFewEntries) {
  constexpr uint64_t kFlood = 5000;
  gateway::AuditLog log = another_log();
  gateway::StrangerLog strangers(log, [this] { return now(); });
  for (uint64_t i = 0; i < kFlood; ++i) strangers.record("LogIn", "", "RATE_LIMITED", source);
  strangers.record("LogIn", "wang", "LOGIN_FAILED", source);
  strangers.flush();

  const uint64_t length = must(log.head()).sequence();
  EXPECT_LT(length, gateway::StrangerLog::kSingleEntriesPerDay + 20);
  uint64_t counted = 0;
  for (const v1::AuditEntry& entry : must(log.read(1, length))) counted += entry.count();
  EXPECT_EQ(counted, kFlood + 1);
  EXPECT_THAT(summaries("actor: 'wang'"), ElementsAre("wang LogIn LOGIN_FAILED"));

  uint64_t expected = length;
  std::string token;
  do {
    const auto page = get<v1::ListAuditResponse>(
        "ListAudit", "page_size: 128 page_token: '" + token + "'", operator_token);
    for (const v1::AuditEntry& entry : page.entries()) ASSERT_EQ(entry.sequence(), expected--);
    token = page.next_page_token();
  } while (!token.empty());
  EXPECT_EQ(expected, 0U);
  EXPECT_TRUE(verify().intact());
}

TEST_F(AuditChain, FiltersByEachField) {
  operate("CreateTenant", "tenant { name: 'Early' }");
  pass(std::chrono::hours(2));
  const std::string noon = std::to_string(to_unix_ms(now() - std::chrono::hours(1)));
  attempt("DeleteTenant", "name: 'late'", operator_token);
  for (const std::string& filter :
       Texts{"tenant: 'Early'", "action: 'CreateTenant'", "search: 'eARL'", "until_ms: " + noon}) {
    EXPECT_THAT(summaries(filter), ElementsAre(" CreateTenant OK")) << filter;
  }
  for (const std::string& filter : Texts{"failed_only: true", "from_ms: " + noon}) {
    EXPECT_THAT(summaries(filter), ElementsAre(" DeleteTenant UNKNOWN_TENANT")) << filter;
  }
  EXPECT_EQ(attempt("ListAudit", "page_token: '1x'", operator_token), "BAD_REQUEST");
}

TEST_F(AuditChain, NamesStayTextInTheLogAndInTheCsv) {
  for (const std::string name : {"=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1"}) {
    operate("CreateTenant", "tenant { name: '" + name + "' }");
    EXPECT_THAT(csv("tenant: '" + name + "'"), HasSubstr(",\"'" + name + "\","));
  }
  operate("CreateTenant", R"(tenant { name: '<img onerror="x",\\u003c>' })");
  EXPECT_EQ(entries("search: '<img'").at(0).detail(),
            R"({"tenant":{"name":"<img onerror=\"x\",\\u003c>"}})");
  const std::string text = csv("search: '<img'  action: 'CreateTenant'");
  EXPECT_TRUE(text.starts_with("\xEF\xBB\xBFsequence,time,"));
  EXPECT_THAT(text, HasSubstr(R"(,"CreateTenant","<img onerror=""x"",\u003c>",)"));
}

TEST_F(AuditChain, ALongRequestIsCutAndALongLogIsExportedInParts) {
  std::string ids;
  for (int i = 0; i < 1000; ++i) ids += "ids: '名字名字名字名字" + std::string(300, 'x') + "' ";
  for (int i = 0; i < 6; ++i) operate("SuspendUsers", ids);
  EXPECT_THAT(entries().back().detail(), HasSubstr("… (cut from "));
  const std::string text = csv("action: 'SuspendUsers'");
  EXPECT_GT(text.size(), size_t{3} << 19);
  EXPECT_EQ(std::ranges::count(text, '\n'), 7);
}

}  // namespace
}  // namespace smgate::test
