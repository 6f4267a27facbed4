#pragma once

#include "gateway/admin/accounts.h"
#include "gateway/admin/login_throttle.h"
#include "gateway/admin/method_table.h"
#include "gateway/audit/stranger_log.h"

namespace smgate::gateway {

/// The rules of AccessService. The actor's role has been checked. Thread-safe; calls block.
class AccessDesk {
 public:
  AccessDesk(const Context& context, Accounts& accounts, AuditLog& audit, StrangerLog& strangers)
      : context_(context),
        accounts_(accounts),
        audit_(audit),
        strangers_(strangers),
        throttle_(context.now) {}

  Result<v1::GetSessionResponse> get_session(const Actor&, const v1::GetSessionRequest&) const;
  /// These two write their own audit entries.
  Result<v1::SetUpResponse> set_up(const Actor&, const v1::SetUpRequest&);
  Result<v1::LogInResponse> log_in(const Actor&, const v1::LogInRequest&);
  Result<v1::LogOutResponse> log_out(const Actor&, const v1::LogOutRequest&);
  Result<v1::ChangePasswordResponse> change_password(const Actor&,
                                                     const v1::ChangePasswordRequest&);

  Result<v1::GetSetUpCodeResponse> get_set_up_code(const v1::GetSetUpCodeRequest&);
  Result<v1::ListAccountsResponse> list_accounts(const v1::ListAccountsRequest&) const;
  Result<v1::CreateAccountResponse> create_account(const v1::CreateAccountRequest&);
  Result<v1::UpdateAccountResponse> update_account(const Actor&, const v1::UpdateAccountRequest&);
  Result<v1::ResetPasswordResponse> reset_password(const Actor&, const v1::ResetPasswordRequest&);
  Result<v1::DeleteAccountResponse> delete_account(const Actor&, const v1::DeleteAccountRequest&);

 private:
  Result<v1::AdminSession> session_of(const std::string& token) const;
  Result<records::Account> new_account(const std::string& name, Roles roles,
                                       const std::string& password) const;
  /// Tries a secret, if the throttle allows. A wrong one gives `refusal`, and is counted.
  Status attempt(std::string_view name, const Actor& actor, const std::function<bool()>& is_right,
                 const Error& refusal);

  const Context& context_;
  Accounts& accounts_;
  AuditLog& audit_;
  StrangerLog& strangers_;
  LoginThrottle throttle_;
};

}  // namespace smgate::gateway
