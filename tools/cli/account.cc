// `smgate account`.

#include "tools/cli/account.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/encoding.h"
#include "base/random.h"
#include "smgate/v1/access.pb.h"
#include "tools/cli/access.h"
#include "tools/cli/crypto_files.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

constexpr std::array kRoleSpellings{std::pair{v1::ADMIN_ROLE_SYSTEM, "system"},
                                    std::pair{v1::ADMIN_ROLE_SECURITY, "security"},
                                    std::pair{v1::ADMIN_ROLE_AUDIT, "audit"}};

template <class Request>
Request request_with_roles(const AccountArguments& arguments) {
  Request request;
  request.set_name(arguments.name);
  for (const auto& [role, spelling] : kRoleSpellings) {
    if (std::ranges::count(arguments.roles, spelling) != 0) request.add_roles(role);
  }
  return request;
}

Status print_accounts(const std::vector<v1::Account>& accounts) {
  std::vector<std::vector<std::string>> rows{{"NAME", "ROLES", "STATE", "LAST LOGIN"}};
  for (const v1::Account& account : accounts) {
    std::vector<std::string> roles;
    for (const auto& [role, spelling] : kRoleSpellings) {
      if (std::ranges::count(account.roles(), role) != 0) roles.emplace_back(spelling);
    }
    const int64_t login = account.last_login_at_ms();
    rows.push_back({account.name(), fmt::to_string(fmt::join(roles, ",")),
                    account.disabled() ? "disabled" : "enabled",
                    login == 0 ? "never" : to_text(from_unix_ms(login))});
  }
  return print_table(rows);
}

Result<std::string> password_for(const AccountArguments& arguments) {
  if (arguments.password_file.empty()) return to_hex(random_bytes(12));
  SMGATE_ASSIGN(const formats::Wiped password, load_password(arguments.password_file));
  if (is_plain_text(*password)) return *password;
  return reason::kBadRequest("The password must be UTF-8 text, as a browser would send it.");
}

/// Shows the password only if the person did not choose it.
Status tell_of_password(const AccountArguments& arguments, const std::string& done,
                        const std::string& password) {
  const bool made = arguments.password_file.empty();
  if (arguments.admin.json) {
    v1::LogInRequest login;
    login.set_name(arguments.name);
    if (made) login.set_password(password);
    return print(to_json(login) + '\n');
  }
  return print(done + (made ? " Its password, shown this once, is\n" + password : "") + '\n');
}

}  // namespace

Status show_set_up_code(const AccountArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  SMGATE_ASSIGN(const auto response,
                admin.call<v1::GetSetUpCodeResponse>(v1::GetSetUpCodeRequest()));
  return print((arguments.admin.json ? to_json(response) : response.code()) + '\n');
}

Status list_accounts(const AccountArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  SMGATE_ASSIGN(const auto listed, admin.call<v1::ListAccountsResponse>(v1::ListAccountsRequest()));
  const std::vector<v1::Account> accounts(listed.accounts().begin(), listed.accounts().end());
  return arguments.admin.json ? print_json_array(accounts) : print_accounts(accounts);
}

Status add_account(const AccountArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  auto request = request_with_roles<v1::CreateAccountRequest>(arguments);
  SMGATE_ASSIGN(*request.mutable_password(), password_for(arguments));
  SMGATE_TRY(admin.call<v1::CreateAccountResponse>(request));
  return tell_of_password(arguments, "Added the account " + arguments.name + ".",
                          request.password());
}

Status update_account(const AccountArguments& arguments) {
  if (arguments.roles.empty() && !arguments.disabled) {
    return reason::kBadRequest("Say what to change: --role, --disable or --enable.");
  }
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  auto request = request_with_roles<v1::UpdateAccountRequest>(arguments);
  if (arguments.disabled) request.set_disabled(*arguments.disabled);
  SMGATE_ASSIGN(const auto response, admin.call<v1::UpdateAccountResponse>(request));
  return arguments.admin.json ? print(to_json(response.account()) + '\n')
                              : print_accounts({response.account()});
}

Status reset_password(const AccountArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  v1::ResetPasswordRequest request;
  request.set_name(arguments.name);
  SMGATE_ASSIGN(*request.mutable_password(), password_for(arguments));
  SMGATE_TRY(admin.call<v1::ResetPasswordResponse>(request));
  return tell_of_password(arguments, "Reset the account " + arguments.name + ".",
                          request.password());
}

Status delete_account(const AccountArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  SMGATE_TRY(confirm(arguments.admin, "Remove the account " + arguments.name + "?"));
  v1::DeleteAccountRequest request;
  request.set_name(arguments.name);
  SMGATE_TRY(admin.call<v1::DeleteAccountResponse>(request));
  return print("Deleted the account " + arguments.name + ".\n");
}

}  // namespace smgate::tools
