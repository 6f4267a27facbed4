#pragma once

// The spellings and help of `tenant`, `user` and `group`. For main.cc alone.

#include "tools/cli/commands.h"
#include "tools/cli/spelling.h"

namespace smgate::tools {

class AdminCommandLine {
 public:
  void add_to(CLI::App& app, AddCommand add) {
    add_ = std::move(add);
    CLI::App& tenant = add_(app, "tenant", "Manage tenants and their backends' tokens",
                            "smgate tenant create acme", {});
    add_tenant(tenant);
    add_token(add_(tenant, "token", "Manage the tokens of a tenant's backends",
                   "smgate tenant token create acme --out backend.json", {}));
    CLI::App& user = add_(app, "user", "Manage a tenant's users and devices",
                          "smgate user add acme alice | smgate enrol alice", {});
    add_users(user);
    add_devices(user);
    add_group(add_(app, "group", "Manage a tenant's groups",
                   "smgate group create acme sales alice bob", {}));
  }

 private:
  using Action = std::function<Status(const AdminArguments&)>;

  /// A command that calls the gateway as its operator. Its example, if any, starts with a tenant.
  CLI::App& add_admin(CLI::App& parent, const std::string& name, const std::string& summary,
                      const std::string& example, const Action& action) {
    CLI::App& command = add_(parent, name, summary, path_of(&parent) + " " + name + example,
                             [this, action] { return action(admin_); });
    add_gateway_options(command, admin_.data, admin_.credential);
    if (name != "revoke" && name != "delete") add_json(command, admin_.json);
    if (!example.empty()) positional(command, "TENANT", admin_.tenant, "The tenant's name");
    return command;
  }

  void add_days(CLI::App& command, const std::string& help) {
    command.add_option("--days", admin_.days, help)->check(between(1, 36'500))->type_name("N");
  }

  void add_yes(CLI::App& command) { command.add_flag("--yes", admin_.yes, "Do it without asking"); }

  void add_settings(CLI::App& command) {
    TenantSettings& settings = admin_.settings;
    command.add_flag_function(
        "--gateway-custody,!--no-gateway-custody",
        [&settings](int64_t count) { settings.gateway_custody = count > 0; },
        "Whether the gateway may hold keys for its users");
    command.add_option("--weight", settings.weight, "Its share when tenants compete (1)")
        ->check(between(1, 1'000))
        ->type_name("N");
    const auto limit = [&](const char* name, auto& target, const char* help, const char* type) {
      return command.add_option(name, target, help)
          ->type_name(type)
          ->group("Limits (0 leaves one to the gateway's configuration)");
    };
    limit("--messages-per-second", settings.messages_per_second, "For the whole tenant", "N")
        ->check(between(0, INT64_MAX));
    limit("--bytes-per-second", settings.bytes_per_second, "Such as 10MiB", "SIZE")
        ->transform(as_bytes());
    limit("--max-stored-bytes", settings.max_stored_bytes, "Of mail and attachments", "SIZE")
        ->transform(as_bytes());
    limit("--max-mailbox-depth", settings.max_mailbox_depth, "Messages in one mailbox", "N")
        ->check(between(0, UINT32_MAX));
    limit("--retention", settings.retention_seconds, "How long new mail is kept, such as 7d",
          "TIME")
        ->transform(as_seconds());
  }

  void add_tenant(CLI::App& tenant) {
    CLI::App& make = add_admin(tenant, "create", "Create a tenant", " acme", create_tenant);
    add_settings(make);
    make.add_option("--store-group", admin_.store_group,
                    "Its Kvrocks group, for good (the emptiest)")
        ->type_name("NAME");
    add_admin(tenant, "list", "List the tenants", "", list_tenants);
    add_settings(add_admin(tenant, "update", "Change some of a tenant's settings",
                           " acme --weight 4 --max-stored-bytes 50GiB --retention 7d",
                           update_tenant));
    add_yes(add_admin(tenant, "delete", "Destroy a tenant, with its users, keys and mail", " acme",
                      delete_tenant));
  }

  void add_token(CLI::App& token) {
    CLI::App& make = add_admin(token, "create", "Write a credential for a backend",
                               " acme --scope submit --user bot --out bot.json", create_token);
    make.add_option("--out", admin_.out, "The new file to write")->required()->type_name("FILE");
    make.add_option("--scope", admin_.scopes,
                    "Some of directory,submit,read,crypto (the first three)")
        ->check(CLI::IsMember({"directory", "submit", "read", "crypto"}).description(""))
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("SCOPE");
    make.add_option("--user", admin_.users, "A user that it may act for (any)")
        ->allow_extra_args(false)
        ->type_name("USER");
    add_days(make, "How long it lasts (365)");
    add_admin(token, "list", "List a tenant's tokens", " acme", list_tokens);
    positional(
        add_admin(token, "revoke", "Void a token and close its streams", " acme ID", revoke_token),
        "ID", admin_.token_id, "As `list` shows it");
  }

  void add_users(CLI::App& user) {
    CLI::App& make = add_admin(user, "add", "Add a user with one device, and print its invitation",
                               " acme alice | smgate enrol alice", add_user);
    positional(make, "USER", admin_.user, "The user's id");
    add_days(make, "How long the invitation lasts (7)");
    make.add_option("--device", admin_.device, "The device's name (main)")->type_name("NAME");
    add_custody(make, admin_.custody, "Who holds its keys");
    CLI::App& table = add_admin(user, "import", "Add all the users in a CSV file, or none",
                                " acme staff.csv --dry-run", import_users);
    positional(table, "FILE", admin_.file,
               "Columns: User and, if wanted, Device, Custody, Signing key, Encryption key");
    table.add_flag("--dry-run", admin_.dry_run, "Check everything, and store nothing");
    add_admin(user, "list", "List a tenant's users and devices", " acme", list_users);

    CLI::App& suspend = add_admin(user, "suspend", "Stop users from logging in and sending",
                                  " acme alice", suspend_users);
    CLI::App& resume = add_admin(user, "resume", "Undo `suspend`", " acme alice", resume_users);
    CLI::App& remove =
        add_admin(user, "delete", "Destroy users, with their waiting mail and held keys",
                  " acme alice", delete_users);
    for (CLI::App* command : {&suspend, &resume, &remove}) {
      positional(*command, "USER", admin_.users, "The users' ids");
    }
    add_yes(remove);
  }

  void add_devices(CLI::App& user) {
    CLI::App& invite = add_admin(user, "invite", "Print an invitation for another device of a user",
                                 " acme alice tablet", invite_device);
    CLI::App& revoke = add_admin(user, "revoke", "Shut a device out for good", " acme alice tablet",
                                 revoke_device);
    CLI::App& rotate =
        add_admin(user, "rotate", "Replace the keys that the gateway holds for a device",
                  " acme bot main", rotate_held_keys);
    CLI::App& archive =
        add_admin(user, "archive", "Give a device a copy of every message of the tenant",
                  " acme auditor main", set_archive);
    for (CLI::App* command : {&invite, &revoke, &rotate, &archive}) {
      positional(*command, "USER", admin_.user, "The user's id");
      positional(*command, "DEVICE", admin_.device, "The device's name");
    }
    add_days(invite, "How long the invitation lasts (7)");
    archive.add_flag("--off", admin_.off, "Make it an ordinary device again");
    add_yes(revoke);
    add_yes(archive);
  }

  void add_group(CLI::App& group) {
    CLI::App& create =
        add_admin(group, "create", "Create a group", " acme sales alice bob", create_group);
    CLI::App& join =
        add_admin(group, "add", "Add members to a group", " acme sales carol", add_members);
    CLI::App& leave = add_admin(group, "remove", "Remove members from a group", " acme sales bob",
                                remove_members);
    add_admin(group, "list", "List a tenant's groups and their members", " acme", list_groups);
    CLI::App& remove = add_admin(group, "delete", "Remove a group", " acme sales", delete_group);
    for (CLI::App* command : {&create, &join, &leave, &remove}) {
      positional(*command, "GROUP", admin_.group, "The group's id");
      if (command == &remove) continue;
      positional(*command, "USER", admin_.users, "The members' ids")->required(command != &create);
    }
    add_yes(remove);
  }

  AddCommand add_;
  AdminArguments admin_;
};

}  // namespace smgate::tools
