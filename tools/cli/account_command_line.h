#pragma once

// The spellings and help of `account` and `audit`. For main.cc alone.

#include "tools/cli/account.h"
#include "tools/cli/spelling.h"

namespace smgate::tools {

class AccountCommandLine {
 public:
  void add_to(CLI::App& app, AddCommand add) {
    add_ = std::move(add);
    add_accounts(add_(app, "account", "Manage the console's administrators",
                      "smgate account reset-password admin", {}));
    add_audit(add_(app, "audit", "Read and check the audit log", "smgate audit list --failed", {}));
  }

 private:
  template <class Arguments>
  CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                        const std::string& example, Status (*action)(const Arguments&),
                        Arguments& arguments) {
    CLI::App& command = add_(parent, name, summary, path_of(&parent) + " " + name + example,
                             [action, &arguments] { return action(arguments); });
    AdminArguments& admin = arguments.admin;
    add_gateway_options(command, admin.data, admin.credential);
    if (name != "delete" && name != "export") add_json(command, admin.json);
    return command;
  }

  void add_accounts(CLI::App& parent) {
    add_command(parent, "setup-code", "Print the code that makes the console's first account", "",
                show_set_up_code, account_);
    add_command(parent, "list", "List the accounts", "", list_accounts, account_);
    CLI::App& add =
        add_command(parent, "add", "Add an account", " wang --role audit", add_account, account_);
    CLI::App& update = add_command(parent, "update", "Change an account's roles, or disable it",
                                   " wang --role system,security", update_account, account_);
    CLI::App& reset =
        add_command(parent, "reset-password", "Replace a lost password, and end its sessions",
                    " wang", reset_password, account_);
    CLI::App& remove =
        add_command(parent, "delete", "Remove an account", " wang", delete_account, account_);

    for (CLI::App* command : {&add, &update, &reset, &remove}) {
      positional(*command, "NAME", account_.name, "The account's name");
    }
    for (CLI::App* command : {&add, &update}) {
      command->add_option("--role", account_.roles, "All the roles that it is to hold")
          ->check(CLI::IsMember({"system", "security", "audit"}).description(""))
          ->delimiter(',')
          ->allow_extra_args(false)
          ->required(command == &add)
          ->type_name("system|security|audit");
    }
    for (CLI::App* command : {&add, &reset}) {
      command
          ->add_option("--password-file", account_.password_file,
                       "Its first line is the password; - is stdin (one is made and printed)")
          ->type_name("FILE");
    }
    update.add_flag_function(
        "--disable,!--enable", [this](int64_t count) { account_.disabled = count > 0; },
        "Whether it is shut out");
    remove.add_flag("--yes", account_.admin.yes, "Do it without asking");
  }

  void add_audit(CLI::App& parent) {
    CLI::App& list = add_command(parent, "list", "Show the latest entries, newest first",
                                 " --failed --since 7d", list_audit, audit_);
    list.add_option("--limit", audit_.limit, "The most to show (50)")
        ->check(between(1, 100'000))
        ->type_name("N");
    CLI::App& save = add_command(parent, "export", "Print the log as CSV, oldest first",
                                 " --since 30d > audit.csv", export_audit, audit_);
    for (CLI::App* command : {&list, &save}) {
      command->add_option("--actor", audit_.actor, "Only this account's")->type_name("NAME");
      command->add_option("--action", audit_.action, "Such as CreateToken")->type_name("METHOD");
      command->add_option("--tenant", audit_.admin.tenant, "Only those about it")
          ->type_name("NAME");
      command->add_option("--search", audit_.search, "Only those that hold it")->type_name("TEXT");
      command->add_flag("--failed", audit_.failed, "Only refusals and failures");
      command->add_option("--since", audit_.since_seconds, "How far back, such as 12h or 7d")
          ->transform(as_seconds())
          ->type_name("TIME");
    }
    add_command(parent, "verify", "Check that no entry has been changed or removed", "",
                verify_audit, audit_)
        .add_option("--anchor", audit_.anchor, "What an earlier check printed; it must still hold")
        ->type_name("SEQUENCE:MAC");
  }

  AddCommand add_;
  AccountArguments account_;
  AuditArguments audit_;
};

}  // namespace smgate::tools
