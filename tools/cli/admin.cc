// `smgate tenant` and `smgate user`.

#include <fmt/format.h>

#include "base/file.h"
#include "sdk/cpp/credential.h"
#include "sdk/cpp/operator.h"
#include "tools/cli/commands.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using Rows = std::vector<std::vector<std::string>>;

/// A person is waiting, and would rather be told that the gateway is down.
const sdk::ConnectionOptions kImpatient{.patience = std::chrono::seconds(2)};

Result<v1::Credential> find_credential(const AdminArguments& arguments) {
  if (!arguments.credential.empty()) return sdk::read_credential(arguments.credential);
  const fs::path path = fs::path(arguments.data) / gateway::kOperatorFile;
  if (std::error_code error; !fs::exists(path, error) && !error) {
    return kFileError("There is no " + path.string() +
                      ". Run `smgate serve` first, or name the gateway's folder with --data.");
  }
  return sdk::read_credential(path);
}

Result<sdk::Operator> as_operator(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const v1::Credential credential, find_credential(arguments));
  if (!credential.tenant().empty()) {
    return reason::kNotAllowed(
        "That is a backend's credential; this command needs the operator's.");
  }
  return sdk::Operator(credential, kImpatient);
}

Result<sdk::Directory> open_directory(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const v1::Credential credential, find_credential(arguments));
  const sdk::Connection connection(credential, kImpatient);
  if (credential.tenant().empty()) return sdk::Directory(connection, arguments.tenant);
  if (credential.tenant() == arguments.tenant) return sdk::Directory(connection);
  return reason::kNotAllowed("The credential is for the tenant " + credential.tenant() + ".");
}

/// SCOPE_READ is `read`.
std::string spelling_of(int scope) {
  std::string name = v1::Scope_Name(scope);
  name.erase(0, name.find('_') + 1);
  for (char& c : name) c = static_cast<char>(std::tolower(c));
  return name;
}

Status print_invitation(const AdminArguments& arguments, const v1::Invitation& invitation) {
  const std::string text = sdk::to_text(invitation);
  if (arguments.json) {
    return print(fmt::format("{{\"invitation\":\"{}\",\"expires_at_ms\":{}}}\n", text,
                             invitation.expires_at_ms()));
  }
  tell(fmt::format("Invited {}/{}. `smgate enrol FOLDER` takes the invitation once, until {}.",
                   arguments.user, arguments.device,
                   to_text(from_unix_ms(invitation.expires_at_ms()))));
  return print(text + '\n');
}

}  // namespace

Status create_tenant(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  v1::Tenant wanted;
  wanted.set_name(arguments.tenant);
  wanted.set_gateway_custody(arguments.gateway_custody);
  wanted.set_weight(arguments.weight);
  SMGATE_ASSIGN(const v1::Tenant tenant, admin.create_tenant(wanted));
  return print((arguments.json ? to_json(tenant) : "Created the tenant " + tenant.name() + ".") +
               '\n');
}

Status list_tenants(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  SMGATE_ASSIGN(const std::vector<v1::Tenant> tenants, admin.list_tenants());
  if (arguments.json) return print_json_array(tenants);
  Rows rows{{"TENANT", "GATEWAY CUSTODY", "WEIGHT"}};
  for (const v1::Tenant& tenant : tenants) {
    rows.push_back({tenant.name(), tenant.gateway_custody() ? "allowed" : "no",
                    std::to_string(tenant.weight())});
  }
  return print_table(rows);
}

Status create_token(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  sdk::TokenOptions options{.users = arguments.users,
                            .lifetime = std::chrono::days(arguments.days)};
  if (!arguments.scopes.empty()) {
    std::erase_if(options.scopes, [&](v1::Scope scope) {
      return std::ranges::count(arguments.scopes, spelling_of(scope)) == 0;
    });
  }
  SMGATE_ASSIGN(const auto token, admin.create_token(arguments.tenant, options));
  if (Status saved = sdk::write_credential(arguments.out, token.credential()); !saved) {
    // Nobody has the secret, so the token would only be litter.
    static_cast<void>(admin.revoke_token(arguments.tenant, token.info().id()));
    return saved;
  }
  if (arguments.json) return print(to_json(token.info()) + '\n');
  return print(fmt::format("Wrote the token {} to {}. It lasts until {}.\n", token.info().id(),
                           arguments.out, to_text(from_unix_ms(token.info().expires_at_ms()))));
}

Status list_tokens(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  SMGATE_ASSIGN(const std::vector<v1::TokenInfo> tokens, admin.list_tokens(arguments.tenant));
  if (arguments.json) return print_json_array(tokens);
  Rows rows{{"ID", "SCOPES", "EXPIRES", "USERS"}};
  for (const v1::TokenInfo& token : tokens) {
    std::vector<std::string> scopes;
    for (const int scope : token.scopes()) scopes.push_back(spelling_of(scope));
    rows.push_back(
        {token.id(), fmt::to_string(fmt::join(scopes, ",")),
         to_text(from_unix_ms(token.expires_at_ms())),
         token.users().empty() ? "(all)" : fmt::to_string(fmt::join(token.users(), ","))});
  }
  return print_table(rows);
}

Status revoke_token(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  SMGATE_TRY(admin.revoke_token(arguments.tenant, arguments.token_id));
  return print("Revoked the token " + arguments.token_id + ".\n");
}

Status add_user(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  const sdk::Address device{arguments.user, arguments.device};
  if (arguments.custody == "device") {
    SMGATE_ASSIGN(const v1::Invitation invitation,
                  directory.add_invited_device(device, std::chrono::days(arguments.days)));
    return print_invitation(arguments, invitation);
  }
  SMGATE_ASSIGN(const v1::User user, directory.add_held_device(device));
  if (arguments.json) return print(to_json(user) + '\n');
  return print("Added " + to_string(device) + ". The gateway holds its keys.\n");
}

Status invite_device(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  SMGATE_ASSIGN(
      const v1::Invitation invitation,
      directory.invite({arguments.user, arguments.device}, std::chrono::days(arguments.days)));
  return print_invitation(arguments, invitation);
}

Status list_users(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  SMGATE_ASSIGN(const std::vector<v1::User> users, directory.list_users());
  if (arguments.json) return print_json_array(users);
  Rows rows{{"USER", "DEVICE", "CUSTODY", "STATE"}};
  for (const v1::User& user : users) {
    if (user.devices().empty()) rows.push_back({user.id(), "-", "-", "not enrolled"});
    for (const v1::Device& device : user.devices()) {
      rows.push_back({user.id(), device.name(),
                      device.custody() == v1::CUSTODY_GATEWAY ? "gateway" : "device",
                      device.revoked() ? "revoked" : "in use"});
    }
  }
  return print_table(rows);
}

Status revoke_device(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  const sdk::Address device{arguments.user, arguments.device};
  SMGATE_TRY(directory.revoke(device));
  return print("Revoked " + to_string(device) + ".\n");
}

}  // namespace smgate::tools
