// `smgate tenant`.

#include <fmt/format.h>

#include "gateway/config/units.h"
#include "sdk/cpp/credential.h"
#include "tools/cli/access.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

/// SCOPE_READ is `read`.
std::string spelling_of(int scope) {
  std::string name = v1::Scope_Name(scope);
  name.erase(0, name.find('_') + 1);
  for (char& c : name) c = static_cast<char>(std::tolower(c));
  return name;
}

v1::TenantLimits limits_in(const TenantSettings& settings) {
  v1::TenantLimits limits;
  if (settings.messages_per_second) limits.set_messages_per_second(*settings.messages_per_second);
  if (settings.bytes_per_second) limits.set_bytes_per_second(*settings.bytes_per_second);
  if (settings.max_stored_bytes) limits.set_max_stored_bytes(*settings.max_stored_bytes);
  if (settings.max_mailbox_depth) limits.set_max_mailbox_depth(*settings.max_mailbox_depth);
  if (settings.retention_seconds) limits.set_retention_seconds(*settings.retention_seconds);
  return limits;
}

/// Spelt as the options that set them.
std::string spelling_of(const v1::TenantLimits& limits) {
  using gateway::kByteUnits, gateway::kNoUnits, gateway::kTimeUnits;
  std::vector<std::string> own;
  const auto add = [&](const std::string& name, uint64_t value, gateway::Units units) {
    if (value != 0) own.push_back(name + "=" + gateway::spell_quantity(value, units, ""));
  };
  add("messages-per-second", limits.messages_per_second(), kNoUnits);
  add("bytes-per-second", limits.bytes_per_second(), kByteUnits);
  add("max-stored-bytes", limits.max_stored_bytes(), kByteUnits);
  add("max-mailbox-depth", limits.max_mailbox_depth(), kNoUnits);
  add("retention", limits.retention_seconds(), kTimeUnits);
  return own.empty() ? "-" : fmt::to_string(fmt::join(own, " "));
}

Status print_tenants(const std::vector<v1::Tenant>& tenants) {
  std::vector<std::vector<std::string>> rows{{"TENANT", "GATEWAY CUSTODY", "WEIGHT", "OWN LIMITS"}};
  for (const v1::Tenant& tenant : tenants) {
    rows.push_back({tenant.name(), tenant.gateway_custody() ? "allowed" : "no",
                    std::to_string(tenant.weight()), spelling_of(tenant.limits())});
    if (!tenant.store_group().empty()) rows.back().push_back(tenant.store_group());
  }
  if (rows.back().size() > rows.front().size()) rows.front().emplace_back("STORE GROUP");
  return print_table(rows);
}

}  // namespace

Status create_tenant(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  v1::Tenant wanted;
  wanted.set_name(arguments.tenant);
  wanted.set_gateway_custody(arguments.settings.gateway_custody.value_or(false));
  wanted.set_store_group(arguments.store_group);
  wanted.set_weight(arguments.settings.weight.value_or(1));
  *wanted.mutable_limits() = limits_in(arguments.settings);
  SMGATE_ASSIGN(const v1::Tenant tenant, admin.create_tenant(wanted));
  return print((arguments.json ? to_json(tenant) : "Created the tenant " + tenant.name() + ".") +
               '\n');
}

Status list_tenants(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  SMGATE_ASSIGN(const std::vector<v1::Tenant> tenants, admin.list_tenants());
  return arguments.json ? print_json_array(tenants) : print_tenants(tenants);
}

Status update_tenant(const AdminArguments& arguments) {
  const TenantSettings& settings = arguments.settings;
  if (settings == TenantSettings()) {
    return reason::kBadRequest(
        "Name a setting to change; `smgate tenant update --help` lists them.");
  }
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  v1::UpdateTenantRequest changes;
  changes.set_name(arguments.tenant);
  if (settings.gateway_custody) changes.set_gateway_custody(*settings.gateway_custody);
  if (settings.weight) changes.set_weight(*settings.weight);
  *changes.mutable_limits() = limits_in(settings);
  SMGATE_ASSIGN(const v1::Tenant tenant, admin.update_tenant(changes));
  return arguments.json ? print(to_json(tenant) + '\n') : print_tenants({tenant});
}

Status delete_tenant(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  if (!arguments.yes) {
    SMGATE_ASSIGN(const auto users, admin.directory(arguments.tenant).list_users());
    SMGATE_TRY(confirm(
        arguments,
        fmt::format("Destroy the tenant {} for good, with its {} and all their keys and mail?",
                    arguments.tenant, count_of(users.size(), "user"))));
  }
  SMGATE_TRY(admin.delete_tenant(arguments.tenant));
  return print("Deleted the tenant " + arguments.tenant + ".\n");
}

Status create_token(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments));
  sdk::TokenOptions options{.users = arguments.users,
                            .lifetime = std::chrono::days(arguments.days)};
  if (!arguments.scopes.empty()) {
    options.scopes.push_back(v1::SCOPE_CRYPTO);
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
  std::vector<std::vector<std::string>> rows{{"ID", "SCOPES", "EXPIRES", "USERS"}};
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

}  // namespace smgate::tools
