#include "base/reasons.h"
#include "envelope/header.h"
#include "envelope/transcript.h"
#include "tests/gateway/rig.h"

namespace smgate::test {
namespace {

using namespace std::literals;
using LoginCall = Call<v1::LoginRequest, v1::LoginResponse>;

class Directory : public Rig {
 protected:
  Result<v1::CreateInvitationResponse> invite(const v1::Address& device,
                                              const gateway::Caller& by) {
    v1::CreateInvitationRequest request;
    *request.mutable_device() = device;
    return services().registrar.create_invitation(by, request);
  }
  Bytes code_for(const Phone& phone) {
    return must(invite(phone.address, operator_of())).invitation().code();
  }

  LoginCall login_call() {
    return LoginCall([&](const auto& outlet) { return must(services().logins.open(outlet)); });
  }

  static v1::LoginRequest hello_of(const Phone& phone, bool enrolling) {
    v1::LoginRequest request;
    v1::Hello& hello = *request.mutable_hello();
    hello.set_tenant(phone.tenant);
    *hello.mutable_device() = phone.address;
    hello.set_nonce(Bytes(32, 'n'));
    if (enrolling) {
      hello.set_signing_key(phone.signing.public_key.copy());
      hello.set_encryption_key(phone.encryption.public_key.copy());
    }
    return request;
  }

  /// Enrols if there is a code. Keeps the proof in `last_proof`, or sends that again if `replay`.
  Result<gateway::Caller> log_in(const Phone& phone, const std::optional<Bytes>& code = {},
                                 bool replay = false) {
    const v1::LoginRequest hello = hello_of(phone, code.has_value());
    LoginCall call = login_call();
    call.send(hello);
    const v1::Challenge challenge = call.receive().challenge();
    const auto transcript = [&](envelope::LoginRole role) {
      return envelope::login_transcript(engine, role, hello.hello(), challenge);
    };
    const engine::Digest theirs = transcript(envelope::LoginRole::kGateway);
    const auto signature = engine::Signature::from(challenge.signature()).value();
    engine::VerifyJob verify{&core->identity().key().public_key, theirs, &signature};
    engine.verify({&verify, 1});
    EXPECT_EQ(verify.outcome, engine::Outcome::kOk);

    const engine::Digest ours = transcript(envelope::LoginRole::kDevice);
    engine::SignJob sign{&phone.signing, ours};
    engine.sign({&sign, 1});
    if (!replay) last_proof.mutable_proof()->set_signature(sign.signature.copy());
    last_proof.mutable_proof()->set_invitation_code(code.value_or(""));
    call.send(last_proof);
    SMGATE_TRY(call.status());
    issued_a_session = true;
    return services().access.authenticate(call.receive().session().token());
  }

  static std::string reason_of(const v1::UserResult& result) { return result.error().reason(); }

  v1::LoginRequest last_proof;
  bool issued_a_session = false;
};

TEST_F(Directory, AnInvitationEnrolsOneDeviceOnce) {
  const Phone laptop = make_phone("ann", "laptop");
  const Bytes code = code_for(laptop);
  restart();
  EXPECT_TRUE(failed_with(log_in(laptop, Bytes(16, 'x')), reason::kLoginFailed));
  EXPECT_TRUE(failed_with(log_in(make_phone("ann", "tablet"), code), reason::kLoginFailed));
  EXPECT_TRUE(failed_with(log_in(make_phone("bo", "laptop"), code), reason::kLoginFailed));
  EXPECT_EQ(envelope::to_string(must(log_in(laptop, code)).device->address), "ann/laptop");
  restart();
  EXPECT_TRUE(failed_with(log_in(make_phone("ann", "laptop"), code), reason::kLoginFailed));
  EXPECT_TRUE(succeeded(log_in(laptop, code))) << "as when the first answer was lost";
  EXPECT_TRUE(succeeded(log_in(laptop)));
}

TEST_F(Directory, AnInvitationCanBeReplacedWithdrawnOrExpire) {
  const Phone laptop = make_phone("ann", "laptop");
  const Bytes replaced = code_for(laptop);
  const Bytes withdrawn = code_for(laptop);
  EXPECT_TRUE(failed_with(log_in(laptop, replaced), reason::kLoginFailed));
  revoke(laptop.address);
  EXPECT_TRUE(failed_with(log_in(laptop, withdrawn), reason::kLoginFailed));
  const Bytes expiring = code_for(laptop);
  clock_offset = std::chrono::days(7);
  EXPECT_TRUE(failed_with(log_in(laptop, expiring), reason::kLoginFailed));
}

TEST_F(Directory, AKeyOffTheCurveIsRefusedAndSpendsNothing) {
  const Phone laptop = make_phone("ann", "laptop");
  const Bytes code = code_for(laptop);
  Phone bent = laptop;
  bent.encryption.public_key[64] ^= 1;
  EXPECT_TRUE(failed_with(log_in(bent, code), reason::kBadKey));
  EXPECT_TRUE(succeeded(log_in(laptop, code)));
}

TEST_F(Directory, EveryFailedLoginLooksTheSame) {
  add_tenant("rival");
  add_phone("ann", "phone", "rival");
  add_held_device("bot");
  revoke(bo.address);
  Phone elsewhere = ann;
  elsewhere.tenant = "rival";
  const Error expected = log_in(make_phone("ann", "phone")).error();
  EXPECT_TRUE(expected.is(reason::kLoginFailed));
  for (const Phone& phone :
       {elsewhere, bo, make_phone("bot", "held"), make_phone("nobody", "phone"),
        make_phone("ann", "phone", "nowhere")}) {
    EXPECT_EQ(log_in(phone).error().message, expected.message)
        << envelope::to_string(phone.address);
  }
  ASSERT_TRUE(succeeded(log_in(ann)));
  EXPECT_EQ(log_in(ann, {}, true).error().message, expected.message) << "a replayed proof";
}

TEST_F(Directory, ASuspendedUserCanNeitherLogInNorEnrolUntilResumed) {
  const Phone laptop = make_phone("ann", "laptop");
  const Bytes code = code_for(laptop);
  v1::SuspendUsersRequest suspension;
  suspension.add_ids("ann");
  must(services().registrar.suspend_users(operator_of(), suspension));
  EXPECT_TRUE(failed_with(log_in(ann), reason::kSuspended));
  EXPECT_FALSE(issued_a_session);
  EXPECT_TRUE(failed_with(log_in(laptop, code), reason::kSuspended));
  EXPECT_TRUE(failed_with(log_in(make_phone("ann", "phone")), reason::kLoginFailed));
  v1::ResumeUsersRequest resumption;
  resumption.add_ids("ann");
  must(services().registrar.resume_users(operator_of(), resumption));
  EXPECT_TRUE(succeeded(log_in(laptop, code)));
}

TEST_F(Directory, ALoginKeepsToItsStepsAndItsTime) {
  LoginCall hasty = login_call();
  v1::LoginRequest proof;
  proof.mutable_proof();
  hasty.send(proof);
  EXPECT_TRUE(failed_with(hasty.status(), reason::kBadRequest));

  LoginCall stalled = login_call();
  services().logins.end_overdue(std::chrono::steady_clock::now());
  stalled.send(hello_of(ann, false));
  services().logins.end_overdue(std::chrono::steady_clock::now() + 11s);
  EXPECT_TRUE(failed_with(stalled.status(), reason::kLoginTimedOut));
}

TEST_F(Directory, ATokenWithAnyCharacterChangedIsRefused) {
  const std::string token = create_token().credential().token();
  restart();
  ASSERT_TRUE(succeeded(services().access.authenticate(token)));
  for (size_t i = 0; i < token.size(); ++i) {
    std::string changed = token;
    changed[i] = changed[i] == '1' ? '2' : '1';
    EXPECT_TRUE(failed_with(services().access.authenticate(changed), reason::kBadToken)) << i;
    EXPECT_TRUE(failed_with(services().access.authenticate(token.substr(0, i)), reason::kBadToken));
  }
  clock_offset = std::chrono::days(365);
  EXPECT_TRUE(failed_with(services().access.authenticate(token), reason::kTokenExpired));
}

TEST_F(Directory, PuttingUsersIsIdempotentAndNeverReplacesKeys) {
  v1::DeviceSpec spec;
  spec.set_name("phone");
  spec.set_signing_key(ann.signing.public_key.copy());
  spec.set_encryption_key(ann.encryption.public_key.copy());
  EXPECT_EQ(put_device("acme", "ann", spec).user().devices_size(), 1);
  EXPECT_EQ(reason_of(put_device("acme", "bo", spec)), "DEVICE_EXISTS");
  revoke(ann.address);
  EXPECT_EQ(reason_of(put_device("acme", "ann", spec)), "DEVICE_EXISTS");
  EXPECT_TRUE(failed_with(invite(ann.address, operator_of()), reason::kDeviceExists));
}

TEST_F(Directory, ABatchOfUsersHasAResultForEachAndABadOneLeavesNoTrace) {
  config.limits.max_devices_per_user = 2;
  restart();
  v1::PutUsersRequest request;
  const auto add = [&](const std::string& id, const Texts& devices,
                       v1::Custody custody = v1::CUSTODY_GATEWAY) {
    v1::UserSpec& user = *request.add_users();
    user.set_id(id);
    for (const std::string& name : devices) {
      user.add_devices()->set_name(name);
      user.mutable_devices()->rbegin()->set_custody(custody);
    }
  };
  add("张三", {"a"});
  add("", {});
  add(std::string(129, 'x'), {});
  add("line\nbreak", {});
  add("keyless", {"a"}, v1::CUSTODY_DEVICE);
  add("crowded", {"a", "b", "c"});
  add("张三", {"b"});
  const auto response = must(services().registrar.put_users(operator_of(), request));
  Texts reasons;
  for (const v1::UserResult& result : response.results()) reasons.push_back(reason_of(result));
  EXPECT_EQ(reasons,
            (Texts{"", "BAD_NAME", "BAD_NAME", "BAD_NAME", "BAD_KEY", "TOO_MANY_DEVICES", ""}));
  restart();
  const gateway::TenantRef tenant = operator_of().tenant;
  EXPECT_EQ(must(tenant->directory().user("张三"))->devices.size(), 2U);
  EXPECT_TRUE(failed_with(tenant->directory().user("crowded"), reason::kUnknownUser));
}

TEST_F(Directory, GatewayCustodyNeedsTheTenantToOptIn) {
  add_tenant("strict", false);
  v1::DeviceSpec spec;
  spec.set_name("held");
  spec.set_custody(v1::CUSTODY_GATEWAY);
  EXPECT_EQ(reason_of(put_device("strict", "bot", spec)), "WRONG_CUSTODY");
}

TEST_F(Directory, ATokenManagesOnlyItsOwnUsersAndSeesOnlyItsOwnTenant) {
  add_tenant("rival");
  const gateway::Caller limited = backend({"ann"});
  const gateway::Registrar& registrar = services().registrar;
  v1::PutUsersRequest put;
  put.add_users()->set_id("cy");
  v1::RevokeDeviceRequest revocation;
  *revocation.mutable_device() = bo.address;
  v1::LookUpUsersRequest look_up;
  look_up.add_ids("bo");

  EXPECT_EQ(reason_of(must(registrar.put_users(limited, put)).results(0)), "NOT_ALLOWED");
  EXPECT_TRUE(
      failed_with(invite(envelope::make_address("bo", "new"), limited), reason::kNotAllowed));
  EXPECT_TRUE(failed_with(registrar.revoke_device(limited, revocation), reason::kNotAllowed));
  EXPECT_EQ(must(registrar.list_users(limited, {})).users_size(), 1);
  EXPECT_EQ(must(registrar.look_up_users(limited, look_up)).results(0).user().id(), "bo");

  const gateway::Caller rival = backend({}, "rival");
  EXPECT_TRUE(
      failed_with(invite(envelope::make_address("bo", "new"), rival), reason::kUnknownUser));
  EXPECT_TRUE(failed_with(registrar.revoke_device(rival, revocation), reason::kUnknownUser));
  EXPECT_EQ(must(registrar.list_users(rival, {})).users_size(), 0);
  EXPECT_EQ(reason_of(must(registrar.look_up_users(rival, look_up)).results(0)), "UNKNOWN_USER");
}

TEST_F(Directory, ListsComeInPagesWithNothingMissedOrRepeated) {
  Texts token_ids;
  for (const char* name : {"cy", "di", "ed"}) {
    add_phone(name);
    add_tenant(name);
    token_ids.push_back(create_token().info().id());
  }
  std::ranges::sort(token_ids);
  const auto pages = [](auto request, auto list) {
    Texts all;
    request.set_page_size(2);
    do request.set_page_token(list(request, all));
    while (!request.page_token().empty());
    return all;
  };
  EXPECT_EQ(pages(v1::ListUsersRequest(),
                  [&](const auto& request, Texts& all) {
                    const auto page = must(services().registrar.list_users(operator_of(), request));
                    EXPECT_LE(page.users_size(), 2);
                    for (const v1::User& user : page.users()) all.push_back(user.id());
                    return page.next_page_token();
                  }),
            (Texts{"ann", "bo", "cy", "di", "ed"}));
  EXPECT_EQ(pages(v1::ListTenantsRequest(),
                  [&](const auto& request, Texts& all) {
                    const auto page = must(services().administration.list_tenants(request));
                    for (const v1::Tenant& tenant : page.tenants()) all.push_back(tenant.name());
                    return page.next_page_token();
                  }),
            (Texts{"acme", "cy", "di", "ed"}));
  EXPECT_EQ(pages(v1::ListTokensRequest(),
                  [&](auto request, Texts& all) {
                    request.set_tenant("acme");
                    const auto page = must(services().administration.list_tokens(request));
                    for (const v1::TokenInfo& token : page.tokens()) all.push_back(token.id());
                    return page.next_page_token();
                  }),
            token_ids);
}

}  // namespace
}  // namespace smgate::test
