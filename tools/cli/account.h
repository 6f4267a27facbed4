#pragma once

// What `account` and `audit` take. docs/cli.md says what each does.

#include "tools/cli/commands.h"

namespace smgate::tools {

/// Each subcommand reads the fields that it names.
struct AccountArguments {
  AdminArguments admin;
  std::string name;
  std::vector<std::string> roles;
  std::optional<bool> disabled;
  std::string password_file;  ///< If empty, a password is made and printed.
};

Status show_set_up_code(const AccountArguments& arguments);
Status list_accounts(const AccountArguments& arguments);
Status add_account(const AccountArguments& arguments);
Status update_account(const AccountArguments& arguments);
Status reset_password(const AccountArguments& arguments);
Status delete_account(const AccountArguments& arguments);

struct AuditArguments {
  AdminArguments admin;
  std::string actor;
  std::string action;
  std::string search;
  bool failed = false;
  uint32_t since_seconds = 0;
  uint32_t limit = 50;
  std::string anchor;  ///< SEQUENCE:MAC
};

Status list_audit(const AuditArguments& arguments);
Status export_audit(const AuditArguments& arguments);
Status verify_audit(const AuditArguments& arguments);

}  // namespace smgate::tools
