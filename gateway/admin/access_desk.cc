#include "gateway/admin/access_desk.h"

#include "base/search.h"
#include "envelope/header.h"
#include "gateway/admin/audit_entries.h"
#include "gateway/admin/passwords.h"

namespace smgate::gateway {
namespace {

constexpr size_t kAccountNameBytes = 64;

v1::Account to_account(const records::Account& record) {
  v1::Account account;
  account.set_name(record.name());
  for (const auto role : {v1::ADMIN_ROLE_SYSTEM, v1::ADMIN_ROLE_SECURITY, v1::ADMIN_ROLE_AUDIT}) {
    if ((record.roles() >> role & 1) != 0) account.add_roles(role);
  }
  account.set_disabled(record.disabled());
  account.set_created_at_ms(record.created_at_ms());
  account.set_last_login_at_ms(record.last_login_at_ms());
  return account;
}

Result<Roles> roles_in(const google::protobuf::RepeatedField<int>& listed) {
  Roles roles = 0;
  for (const int role : listed) {
    if (role == v1::ADMIN_ROLE_UNSPECIFIED || !v1::AdminRole_IsValid(role)) {
      return reason::kBadRequest("Role " + std::to_string(role) + " is unknown.");
    }
    roles |= 1U << role;
  }
  return roles;
}

/// However it was typed.
std::string plain_code(std::string_view code) {
  std::string plain;
  for (const char typed : code) {
    const char c = lower_case(typed);
    if (c == '-' || c == ' ' || c == '\n') continue;
    plain += c == 'o' ? '0' : c == 'i' || c == 'l' ? '1' : c;
  }
  return plain;
}

/// So no administrator can add to its own powers, and one with the security role always remains.
Status require_another(const Actor& actor, const std::string& name) {
  if (actor.is_operator() || actor.account != name) return {};
  return reason::kNotAllowed(
      "That is your own account; ask another security administrator, or the operator.");
}

Status require_account(const Actor& actor) {
  if (!actor.account.empty()) return {};
  return reason::kBadRequest("The operator's token is not an account's session.");
}

}  // namespace

Result<v1::GetSessionResponse> AccessDesk::get_session(
    const Actor& actor, const v1::GetSessionRequest& /*request*/) const {
  v1::GetSessionResponse response;
  if (auto session = session_of(actor.token)) *response.mutable_session() = *std::move(session);
  response.set_set_up_pending(accounts_.empty());
  return response;
}

Result<v1::SetUpResponse> AccessDesk::set_up(const Actor& actor, const v1::SetUpRequest& request) {
  const auto admit = [&]() -> Result<std::string> {
    SMGATE_ASSIGN(std::string code, accounts_.set_up_code());
    SMGATE_TRY(attempt(
        {}, actor,
        [&] { return equal_in_constant_time(plain_code(request.code()), plain_code(code)); },
        reason::kLoginFailed("That is not the set-up code. `smgate account setup-code`, on the "
                             "gateway's host, prints it.")));
    return code;
  };
  const Result<std::string> code = admit();
  if (!code) {
    strangers_.record("SetUp", {}, code.error().reason, actor.source);
    return code.error();
  }
  SMGATE_ASSIGN(const auto account, new_account(request.name(), kAnyRole, request.password()));
  const Actor founder{.roles = kAnyRole, .account = account.name(), .source = actor.source};
  SMGATE_TRY(audit_.record(audit_entry_for(founder, "SetUp"), [&](v1::AuditEntry& /*entry*/) {
    return accounts_.add(account, *code);
  }));
  v1::SetUpResponse response;
  *response.mutable_account() = to_account(account);
  return response;
}

Result<v1::LogInResponse> AccessDesk::log_in(const Actor& actor, const v1::LogInRequest& request) {
  SMGATE_TRY(accounts_.catch_up());
  records::Account account;
  if (auto found = accounts_.find(request.name())) account = *std::move(found);
  const Status admitted = attempt(
      request.name(), actor,
      [&] {
        return is_password(request.password(), account.password_hash()) && !account.disabled();
      },
      reason::kLoginFailed("The name or the password is wrong, or the account is disabled."));
  if (!admitted) {
    // A name that no account has is left out: it may be a password, typed in the wrong place.
    strangers_.record("LogIn", account.name(), admitted.error().reason, actor.source);
    return admitted.error();
  }

  v1::LogInResponse response;
  const Actor known{.roles = account.roles(), .account = account.name(), .source = actor.source};
  SMGATE_TRY(audit_.record(audit_entry_for(known, "LogIn"), [&](v1::AuditEntry&) -> Status {
    SMGATE_ASSIGN(*response.mutable_token(),
                  accounts_.open_session(account.name(), account.password_hash()));
    return {};
  }));
  SMGATE_ASSIGN(*response.mutable_session(), session_of(response.token()));
  return response;
}

Result<v1::LogOutResponse> AccessDesk::log_out(const Actor& actor,
                                               const v1::LogOutRequest& /*request*/) {
  SMGATE_TRY(require_account(actor));
  SMGATE_TRY(accounts_.change(actor.account, [&](records::Account& account) {
    accounts_.end_session(account, actor.token);
    return Status();
  }));
  return v1::LogOutResponse();
}

Result<v1::ChangePasswordResponse> AccessDesk::change_password(
    const Actor& actor, const v1::ChangePasswordRequest& request) {
  SMGATE_TRY(require_account(actor));
  SMGATE_ASSIGN(const records::Account before, accounts_.find(actor.account));
  const Error wrong = reason::kBadPassword("The old password is wrong.");
  SMGATE_TRY(attempt(
      actor.account, actor,
      [&] { return is_password(request.old_password(), before.password_hash()); }, wrong));
  SMGATE_ASSIGN(const std::string hash, hash_new_password(request.new_password(), actor.account));
  SMGATE_TRY(accounts_.change(actor.account, [&](records::Account& account) -> Status {
    if (account.password_hash() != before.password_hash()) return wrong;
    account.set_password_hash(hash);
    accounts_.end_other_sessions(account, actor.token);
    return {};
  }));
  return v1::ChangePasswordResponse();
}

Result<v1::GetSetUpCodeResponse> AccessDesk::get_set_up_code(
    const v1::GetSetUpCodeRequest& /*request*/) {
  v1::GetSetUpCodeResponse response;
  SMGATE_ASSIGN(*response.mutable_code(), accounts_.set_up_code());
  return response;
}

Result<v1::ListAccountsResponse> AccessDesk::list_accounts(
    const v1::ListAccountsRequest& /*request*/) const {
  SMGATE_TRY(accounts_.catch_up());
  v1::ListAccountsResponse response;
  for (const auto& account : accounts_.all()) *response.add_accounts() = to_account(account);
  return response;
}

Result<v1::CreateAccountResponse> AccessDesk::create_account(
    const v1::CreateAccountRequest& request) {
  SMGATE_ASSIGN(const Roles roles, roles_in(request.roles()));
  if (roles == 0) return reason::kBadRequest("An account needs at least one role.");
  SMGATE_ASSIGN(const auto account, new_account(request.name(), roles, request.password()));
  SMGATE_TRY(accounts_.add(account));
  v1::CreateAccountResponse response;
  *response.mutable_account() = to_account(account);
  return response;
}

Result<v1::UpdateAccountResponse> AccessDesk::update_account(
    const Actor& actor, const v1::UpdateAccountRequest& request) {
  SMGATE_TRY(require_another(actor, request.name()));
  SMGATE_ASSIGN(const Roles roles, roles_in(request.roles()));
  const auto edit = [&](records::Account& account) {
    if (roles != 0) account.set_roles(roles);
    if (request.has_disabled()) account.set_disabled(request.disabled());
    if (account.disabled()) account.clear_sessions();
    return Status();
  };
  SMGATE_ASSIGN(const records::Account changed, accounts_.change(request.name(), edit));
  v1::UpdateAccountResponse response;
  *response.mutable_account() = to_account(changed);
  return response;
}

Result<v1::ResetPasswordResponse> AccessDesk::reset_password(
    const Actor& actor, const v1::ResetPasswordRequest& request) {
  SMGATE_TRY(require_another(actor, request.name()));
  SMGATE_ASSIGN(const std::string hash, hash_new_password(request.password(), request.name()));
  SMGATE_TRY(accounts_.change(request.name(), [&](records::Account& account) {
    account.set_password_hash(hash);
    account.clear_sessions();
    return Status();
  }));
  throttle_.pardon(request.name());
  return v1::ResetPasswordResponse();
}

Result<v1::DeleteAccountResponse> AccessDesk::delete_account(
    const Actor& actor, const v1::DeleteAccountRequest& request) {
  SMGATE_TRY(require_another(actor, request.name()));
  SMGATE_TRY(accounts_.remove(request.name()));
  return v1::DeleteAccountResponse();
}

Result<v1::AdminSession> AccessDesk::session_of(const std::string& token) const {
  SMGATE_ASSIGN(const Accounts::Login login, accounts_.session(token));
  v1::AdminSession session;
  *session.mutable_account() = to_account(login.account);
  session.set_csrf_token(accounts_.csrf_token_of(token));
  session.set_expires_at_ms(to_unix_ms(login.expires_at));
  session.set_idle_timeout_seconds(
      static_cast<uint32_t>(context_.config.console.session_idle_timeout.count()));
  return session;
}

Result<records::Account> AccessDesk::new_account(const std::string& name, Roles roles,
                                                 const std::string& password) const {
  SMGATE_TRY(envelope::check_name("account", name, kAccountNameBytes));
  records::Account account;
  account.set_name(name);
  account.set_roles(roles);
  account.set_created_at_ms(to_unix_ms(context_.now()));
  SMGATE_ASSIGN(*account.mutable_password_hash(), hash_new_password(password, name));
  return account;
}

Status AccessDesk::attempt(std::string_view name, const Actor& actor,
                           const std::function<bool()>& is_right, const Error& refusal) {
  Status status = throttle_.admit(name, actor.source);
  if (status && is_right()) {
    throttle_.succeed(name, actor.source);
    return {};
  }
  ++context_.counters.failed_admin_logins;
  if (!status) return status;
  throttle_.fail(name, actor.source);
  return refusal;
}

}  // namespace smgate::gateway
